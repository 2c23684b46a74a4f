import json
import subprocess

from scores import export

SHOW = "import { lines } from './board.mjs'; console.log(JSON.stringify(lines(process.argv[1])))"


def shown(scores):
    return json.loads(subprocess.check_output(["node", "--input-type=module", "-e", SHOW, export(scores)]))


def test_the_format():
    assert json.loads(export({"Bo": 2, "Cy": 10})) == [{"name": "Cy", "points": 10}, {"name": "Bo", "points": 2}]


def test_both_ends_fit():
    assert shown({"Bo": 2, "Zoë": 10, "Ada": 7}) == ["Zoë: 10", "Ada: 7", "Bo: 2"]


def test_no_scores():
    assert shown({}) == []
