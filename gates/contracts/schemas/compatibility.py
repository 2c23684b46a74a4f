"""Classes a new version of a contract's schema as compatible or breaking."""

from collections.abc import Iterator
from typing import Any

from gates.contracts.schemas.schema import ChannelMessage, CodeSymbol, Endpoint, check_schema
from gates.contracts.schemas.shapes import misfits
from gates.contracts.schemas.signatures import Difference, differences
from gates.contracts.surface import Shape

_KINDS = {"is missing": "removed", "is newly required": "newly_required"}


def shape_differences(promised: dict[str, Shape], actual: dict[str, Shape]) -> Iterator[Difference]:
    """The ways in which an endpoint's actual shapes break the promised ones.

    Of headers, only a newly required one counts, since sending one that nothing reads does no harm.
    """
    for place, shape in promised.items():
        for name, how in misfits(shape, actual.get(place, {}), inbound=place != "response"):
            if place != "headers" or how == "is newly required":
                part = {"query": "query parameter", "headers": "header"}.get(place, f"{place} field")
                yield _KINDS.get(how, "differs"), f"the {f'{part} {name}' if name else place} {how}"


def breaking_changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What a consumer of `old` cannot count on in `new`. Empty if the change only adds or rewords."""
    now = check_schema(new).items
    found = []
    for key, item in check_schema(old).items.items():
        found += [f"{item}: {what}" for what in _broken(item, now[key])] if key in now else [f"{item} was removed"]
    return found


def _broken(old: Endpoint | CodeSymbol | ChannelMessage, new: Any) -> Iterator[str]:
    if isinstance(old, CodeSymbol):
        yield from (what for _, what in differences(old.parsed, new.parsed))
    elif isinstance(old, Endpoint):
        nothing = {place: {"type": "object", "properties": {}} for place in ("query", "headers", "request")}
        yield from (found := [what for _, what in shape_differences(nothing | old.shapes, new.shapes)])
        if old.shapes.get("response") and not new.shapes.get("response"):
            yield "its response is no longer promised"
        # This check suits only contracts. In code, a field with a default looks optional but is always sent.
        for name, how in misfits(new.shapes.get("response", {}), old.shapes.get("response", {}), inbound=True):
            if how == "is newly required" and f"the response field {name} is missing" not in found:
                yield f"the response field {name} may now be absent"
    else:  # either side may be the sender
        both = [*misfits(old.shape, new.shape, inbound=True), *misfits(old.shape, new.shape, inbound=False)]
        yield from dict.fromkeys(f"the field {name} {how}" if name else f"the payload {how}" for name, how in both)


def with_endpoints(schema: dict[str, Any], endpoints: list[dict[str, Any]]) -> dict[str, Any]:
    """The schema with these endpoints in place of its own. What people wrote of those that remain is kept."""
    old = {Endpoint.model_validate(each).key: each for each in schema.get("endpoints", [])}
    kept = [old.get(Endpoint.model_validate(each).key, {}) | each for each in endpoints]
    return schema | {"endpoints": kept}
