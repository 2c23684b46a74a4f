import json
import subprocess

import pytest
from forms.catalog import SIGN_UP
from forms.export import to_json
from forms.fields import Choice, Same, Text, Whole, validate

RUN = """
import { readFileSync } from "node:fs";
import { validate } from "./web/validate.mjs";
const [rules, cases] = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(cases.map((values) => validate(rules, values))));
"""
GOOD = {"handle": "abc", "password": "seventy", "again": " seventy\t", "plan": "team"}
VALUES = ["", " \t", "\n", "ab", "abc\n", "abc123", "123", "😀😀", "0", "-1", "1", "1e2", "+5", "007", "1.0", "٣", "9" * 10]
FIELDS = [
    Text(longest=2),
    Text(longest=0, required=False),
    Text(shortest=3, pattern="[a-z]+|[0-9]+"),
    Whole(),
    Whole(least=0, most=0),
    Choice(["ab", "0"], required=False),
]


def in_browser(form, cases):
    given = json.dumps([to_json(form), cases]).encode()
    return json.loads(subprocess.check_output(["node", "--input-type=module", "-e", RUN], input=given, timeout=120))


def test_signing_up():
    cases = [GOOD, GOOD | {"again": "other", "age": "131", "extra": "x"}, {"handle": "a1"}]
    expected = [
        {},
        {"again": "different", "age": "too_large"},
        {"handle": "too_short", "password": "required", "again": "required", "plan": "required"},
    ]
    assert [validate(SIGN_UP, values) for values in cases] == expected
    assert in_browser(SIGN_UP, cases) == expected


def test_an_optional_same():
    form, cases = {"a": Text(), "b": Same("a", required=False)}, [{"a": "x"}, {"b": "x"}]
    expected = [{}, {"a": "required", "b": "different"}]
    assert [validate(form, values) for values in cases] == in_browser(form, cases) == expected


def test_both_sides_agree():
    form = {f"field{number}": field for number, field in enumerate(FIELDS)}
    cases = [dict.fromkeys(form, value) for value in VALUES]
    assert in_browser(form, cases) == [validate(form, values) for values in cases]


@pytest.mark.parametrize("value, errors", [("😀😀", {}), ("\n", {}), ("abc", {"name": "too_long"})])
def test_the_server_is_unchanged(value, errors):
    assert validate({"name": Text(longest=2)}, {"name": value}) == errors
