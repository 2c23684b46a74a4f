"""Evaluates the `${{ ... }}` expressions of a GitHub workflow, as far as the workflow's own text decides them."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from harness.environment.declared.variables import UNKNOWN

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.S)
_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!<>]=|[\w-]+(?:\.[\w*-]+|\[[^\]]*\])*|\S")
_SERVICE_PORT = re.compile(r"job\.services\.[\w-]+\.ports\W+(\d+)")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": lambda whole, part: part in whole if isinstance(whole, list) else part.lower() in whole.lower(),
    "startswith": lambda whole, part: whole.lower().startswith(part.lower()),
    "endswith": lambda whole, part: whole.lower().endswith(part.lower()),
    "format": lambda form, *values: re.sub(r"\{(\d+)\}", lambda found: values[int(found[1])], form),
    "fromjson": lambda text: json.loads(text, parse_int=str, parse_float=str),
    "success": lambda: True,
    "always": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}


def filled(value: Any, contexts: Mapping[str, Any]) -> str:
    """The text with its expressions replaced. A secret, or any other value that is not at hand, becomes UNKNOWN."""

    def text(found: re.Match[str]) -> str:
        result = evaluate(found[1], contexts)
        if isinstance(result, bool):
            return str(result).lower()
        return result if isinstance(result, str) else UNKNOWN

    return _EXPRESSION.sub(text, value) if isinstance(value, str) else ""


def holds(condition: Any, contexts: Mapping[str, Any]) -> bool:
    """Whether a step with this `if` condition runs. It is taken to run unless the condition is known to be false."""
    result = evaluate(_EXPRESSION.sub(r"\1", str(condition or "true")), contexts)
    return result is None or _is_true(result)


def evaluate(expression: str, contexts: Mapping[str, Any]) -> Any:
    """The value of the expression, or None if the workflow's text does not decide it."""
    with suppress(IndexError, TypeError, ValueError, AttributeError, RecursionError):
        return _Parser(expression, contexts).either()
    return None


def _is_true(value: Any) -> bool:
    return bool(value) and value != "false"


class _Parser:
    def __init__(self, expression: str, contexts: Mapping[str, Any]) -> None:
        self._tokens = _TOKEN.findall(expression)
        self._contexts = contexts

    def either(self) -> Any:
        value = self._both()
        while self._take("||"):
            other = self._both()
            if not _is_true(value) and not (value is None and other is False):
                value = other
        return value

    def _both(self) -> Any:
        value = self._comparison()
        while self._take("&&"):
            other = self._comparison()
            if _is_true(value) or (value is None and other is False):
                value = other
        return value

    def _comparison(self) -> Any:
        left = self._operand()
        if not (operator := self._take("==", "!=", "<", ">", "<=", ">=")):
            return left
        right = self._operand()
        if left is None or right is None or operator not in ("==", "!="):
            return None
        return (str(left).lower() == str(right).lower()) == (operator == "==")

    def _operand(self) -> Any:
        token = self._tokens.pop(0)
        if token == "!":
            value = self._operand()
            return None if value is None else not _is_true(value)
        if token == "(":
            value = self.either()
            self._take(")")
            return value
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if token in ("true", "false") or token[0].isdigit():
            return token
        return self._call(token.lower()) if self._take("(") else self._look_up(token)

    def _call(self, name: str) -> Any:
        arguments = []
        while not self._take(")"):
            arguments.append(self.either())
            self._take(",")
        return _FUNCTIONS[name](*arguments) if name in _FUNCTIONS and None not in arguments else None

    def _look_up(self, path: str) -> Any:
        if port := _SERVICE_PORT.match(path):
            return port[1]
        context, *keys = re.findall(r"[\w-]+", path)
        value = self._contexts.get(context)
        for key in keys:
            if isinstance(value, list):
                value = value[int(key)]
            elif isinstance(value, dict):
                value = value.get(key, "" if context in ("matrix", "inputs") else None)
        return None if isinstance(value, str) and UNKNOWN in value else value

    def _take(self, *wanted: str) -> str:
        return str(self._tokens.pop(0)) if self._tokens and self._tokens[0] in wanted else ""
