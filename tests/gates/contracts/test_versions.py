import pytest

from gates.contracts.schemas.compatibility import breaking_changes
from gates.contracts.schemas.schema import check_schema


def endpoint(**fields):
    return {
        "endpoints": [{"method": "POST", "path": "/o/{id}", "request": {"a": "int"}, "response": {"b": "int"}} | fields]
    }


def symbol(signature):
    return {"symbols": [{"module": "m", "signature": signature}]}


def message(**payload):
    return {"messages": [{"channel": "paid", "payload": payload}]}


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        (endpoint(), endpoint(description="Reworded", path="/o/:order"), ""),
        (endpoint(), endpoint(request={"a": "int", "c": "int?"}, response={"b": "int", "d": "string"}), ""),
        (
            endpoint(),
            endpoint(response={"type": "object", "properties": {"b": {"type": "integer"}}, "required": ["b"]}),
            "",
        ),
        (endpoint(), endpoint(method="PUT"), "POST /o/{id} was removed"),
        (endpoint(), endpoint(request={"a": "int", "c": "int"}), "request field c is newly required"),
        (endpoint(), endpoint(headers={"Authorization": "Bearer"}), "header authorization is newly required"),
        (endpoint(), endpoint(response={"b": "string"}), "response field b is string, not integer"),
        (endpoint(), endpoint(response={"b?": "int"}), "response field b may now be absent"),
        (endpoint(), endpoint(response=None), "no longer promised"),
        (symbol("def f(a: int) -> int"), symbol("def f(a: int | None, b=1) -> int"), ""),
        (symbol("def f(a, b)"), symbol("def f(b, a)"), "has moved"),
        (symbol("def f(a)"), symbol("async def f(a)"), "it is async"),
        (symbol("function f(a: number): void"), symbol("function f(renamed: number, b?: string): void"), ""),
        (symbol("interface A { b: string }"), symbol("interface A { b?: string }"), "b is optional"),
        (message(id="string"), message(id="string", note="string?"), ""),
        (message(id="string"), message(key="string"), "id is missing"),
    ],
)
def test_a_new_version_is_compatible_or_breaking(old, new, broken):
    changes = breaking_changes(old, new)
    assert broken in changes[0] if broken else changes == []


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (endpoint(method="FETCH"), "no HTTP method"),
        (endpoint(path="orders"), "must start with a slash"),
        ({"endpoint": []}, "Did you mean 'endpoints'"),
        (endpoint(response={"$schema": "x", "type": "thing"}), "no JSON Schema"),
        (symbol("it adds up"), "not one Python or TypeScript signature"),
        ({"messages": [{"name": "m", "payload": {"id": "int"}, "examples": [{"id": "x"}]}]}, "does not fit"),
    ],
)
def test_a_schema_that_code_cannot_be_checked_against_is_refused(schema, words):
    with pytest.raises(ValueError, match=words):
        check_schema(schema)
