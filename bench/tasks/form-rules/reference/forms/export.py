import json
from dataclasses import asdict


def to_json(form):
    return json.dumps({name: {"kind": type(field).__name__, **asdict(field)} for name, field in form.items()})
