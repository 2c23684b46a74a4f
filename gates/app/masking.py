"""Keeps secrets out of all that is recorded of the app: its traffic, its pages and its output."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qsl, quote, quote_plus

from gates.checks.secrets.masking import masked
from harness.environment.app.visit import HttpExchange, Visit, VisitPlan

_SECRET_NAME = re.compile(
    r"passw|passphrase|pwd|secret|token(?!.?type)|authorization|(api|access|private).?key|credential|session|jwt|csrf",
    re.I,
)
_SHORTEST = 4  # characters; to replace a shorter value would garble other text
_SHOWN = 400  # characters of a body


@dataclass(frozen=True)
class Mask:
    """Hides each value that has been seen under a secret's name, wherever it appears, and all that the scan finds."""

    secrets: list[str]  # the longest first

    @classmethod
    def of(cls, visit: Visit, plan: VisitPlan, variables: Mapping[str, str]) -> Self:
        exchanges = [*visit.answers, *(visit.walk.exchanges if visit.walk else [])]
        values = {*_named(dict(variables)), *_named([step.get("fill") for step in plan.steps])}
        values |= {value for exchange in exchanges for value in _in_exchange(exchange)}
        values |= set(visit.walk.cookies if visit.walk else [])
        spellings = {spelling for value in values if len(value) >= _SHORTEST for spelling in _spellings(value)}
        return cls(sorted(spellings, key=len, reverse=True))

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[masked]")
        return masked(text)

    def exchange(self, exchange: HttpExchange) -> str:
        """The request and its answer on one line. Headers are left out."""
        sent = f" with {self._body(exchange.request)}" if exchange.request else ""
        answer = f"{exchange.status} {self._body(exchange.response or '')}" if exchange.status else exchange.error
        return f"{exchange.method} {self(exchange.url)[:_SHOWN]}{sent} gave {answer.strip()}"

    def _body(self, body: str) -> str:
        """It is masked before it is cut, so that no secret's start is left."""
        text = " ".join(self(body).split())
        return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def _in_exchange(exchange: HttpExchange) -> Iterator[str]:
    yield from (value.split()[-1] for value in _named(exchange.headers) if value.strip())  # without "Bearer"
    yield from (cookie.partition("=")[2] for cookie in exchange.cookies)
    for text in (exchange.url.partition("?")[2], exchange.request, exchange.response or ""):
        try:
            yield from _named(json.loads(text))
        except (ValueError, RecursionError):
            parts = re.findall(r'name="([^"\r\n]*)"\r\n\r\n([^\r\n]*)', text)  # of a multipart form
            yield from _named([{name: value} for name, value in (*parse_qsl(text), *parts)])


def _named(data: Any, name: str = "") -> Iterator[str]:
    """The texts in this data that stand under a secret's name."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _named(value, str(key))
    elif isinstance(data, list):
        for value in data:
            yield from _named(value, name)
    elif isinstance(data, str) and _SECRET_NAME.search(name):
        yield data.encode(errors="replace").decode()


def _spellings(value: str) -> Iterable[str]:
    return (
        value,
        quote(value, safe=""),
        quote_plus(value),
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
    )
