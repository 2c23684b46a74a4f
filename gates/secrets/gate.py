"""secretscan: the change adds no credential. No finding holds a whole secret."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from gates.context import GateContext
from gates.result import Finding, GateResult, judged
from gates.secrets.rules import RULES


class SecretScan:
    name = "secretscan"

    async def run(self, ctx: GateContext) -> GateResult:
        new: list[Finding] = []
        known: list[Finding] = []
        for path in ctx.written:
            for kind, line, secret in _scan(ctx.head.read(path) or b""):
                message = f"{kind} ({secret[:4].decode()}...). Read it from the environment instead."
                old = ctx.base and secret in (ctx.base.read(path) or b"")
                (known if old else new).append(Finding(path=path, line=line, message=message))
        return judged(new, f"{len(ctx.written)} files", known)


@cache
def _patterns() -> dict[str, Any]:
    return {kind: re2.compile(pattern.encode()) for kind, pattern in RULES.items()}


def _scan(source: bytes) -> Iterator[tuple[str, int, bytes]]:
    for kind, pattern in _patterns().items():
        for match in pattern.finditer(source):
            if b"EXAMPLE" not in match.group():
                yield kind, source.count(b"\n", 0, match.start()) + 1, match.group()
