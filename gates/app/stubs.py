"""Turns a contract's examples into the answers of a stand-in for its provider."""

import re
from collections.abc import Iterable, Iterator

from gates.contracts.checks.http_examples import examples_of, request_of
from gates.contracts.http.paths import HOLE
from gates.contracts.schemas.schema import Terms
from harness.environment.app.visit import StubAnswer


def stubs_of(contracts: Iterable[Terms]) -> Iterator[StubAnswer]:
    for endpoint in (endpoint for terms in contracts for endpoint in terms.interface.endpoints):
        fixed_parts = HOLE.split(endpoint.path.rstrip("/"))[::2]
        pattern = "[^/]+".join(map(re.escape, fixed_parts)) + "/?"
        for example in examples_of(endpoint):
            status = str(example.get("status", 200))
            yield StubAnswer(
                method=endpoint.method,
                pattern=pattern,
                url=request_of(endpoint, example).url,
                request=example.get("request"),
                status=int(status) if re.fullmatch(r"[2-5]\d\d", status) else 200,
                response=example.get("response"),
            )
