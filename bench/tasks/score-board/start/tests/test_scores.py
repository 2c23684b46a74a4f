import json

from scores import export


def test_export():
    assert json.loads(export({"Ada": 7})) == [{"name": "Ada", "points": 7}]
