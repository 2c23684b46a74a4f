"""What litellm's table of models says of one: its size, its price, and what it can do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import litellm
from litellm.utils import get_model_info_helper

from harness.budget import Price
from knowledge_sources.settings import ModelEndpoint

_VENDORS = {"google": "gemini", "x-ai": "xai", "mistralai": "mistral", "moonshotai": "moonshot", "z-ai": "zai"}
"""litellm's names for the vendors that OpenRouter calls otherwise."""

_LISTED = frozenset(litellm.model_cost)  # before `make_known` adds to it
_OPENROUTER_GUESS = Price(input=5, output=25)  # to reserve by. OpenRouter reports what each call cost.


@dataclass(frozen=True)
class Listing:
    provider: str = ""  # empty if litellm knows none
    name: str = ""  # of the model, at that provider
    key: str = ""  # of its row in the table. Empty if it has none.
    context_tokens: int | None = None
    reply_tokens: int | None = None
    reasons: bool = False
    takes_temperature: bool = True
    takes_images: bool = False
    has_responses_api: bool = False
    price: Price | None = None


def listing_of(endpoint: ModelEndpoint) -> Listing:
    return _listing(endpoint.model, str(endpoint.options.get("base_model", "")))


@cache
def _listing(model: str, base_model: str) -> Listing:
    try:
        name, provider, _, _ = litellm.get_llm_provider(model)
    except litellm.BadRequestError:
        return Listing()
    rows = [_row(*candidate) for candidate in _candidates(provider, name, base_model)]
    # A row that is not in the table is litellm's guess from the model's name, and has a price of zero.
    listed = next((row for row in rows if row.get("key") in _LISTED), {})
    row = listed or next(filter(None, rows), {})
    price = _price(litellm.model_cost[listed["key"]]) if listed else None
    if provider == "openrouter":
        price = price or _OPENROUTER_GUESS
    return Listing(
        provider=provider,
        name=name,
        key=listed.get("key", ""),
        context_tokens=row.get("max_input_tokens"),
        reply_tokens=row.get("max_output_tokens"),
        reasons=bool(row.get("supports_reasoning")),
        takes_temperature=not row.get("supports_reasoning") and row.get("supports_sampling_params") is not False,
        takes_images=bool(row.get("supports_vision")),
        has_responses_api=row.get("mode") == "responses" or "/v1/responses" in (row.get("supported_endpoints") or ()),
        price=price,
    )


@cache
def make_known(provider: str, name: str) -> None:
    """Give the model a bare row if it has none. Without one, litellm only pretends to stream the Responses API."""
    if not _row(name, provider):
        row = {"litellm_provider": provider, "mode": "chat", "supports_reasoning": True}
        litellm.register_model({f"{provider}/{name}": row})


def _candidates(provider: str, name: str, base_model: str) -> Iterator[tuple[str, str | None]]:
    """The names, each with a provider, under which the model may be listed. The best is first."""
    if base_model:
        yield base_model, provider
        yield base_model, None
    yield name.removeprefix("responses/"), provider
    if provider == "openrouter":
        vendor, _, own_name = name.partition(":")[0].partition("/")
        vendor = _VENDORS.get(vendor, vendor)
        yield own_name, vendor
        yield re.sub(r"(?<=\d)\.(?=\d)", "-", own_name), vendor


def _row(name: str, provider: str | None) -> dict[str, Any]:
    try:
        return dict(get_model_info_helper(model=name, custom_llm_provider=provider, catalog_only=True))
    except Exception:  # litellm raises a bare Exception for a model that it does not know
        return {}


def _price(row: dict[str, Any]) -> Price | None:
    columns = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cached_input": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    prices = {name: row[column] * 1e6 for name, column in columns.items() if row.get(column) is not None}
    if not prices.get("cache_write"):  # zero stands for no surcharge
        prices.pop("cache_write", None)
    return Price(**prices) if {"input", "output"} <= prices.keys() else None


def listed_cost(listing: Listing, usage: Any) -> float | None:
    """What litellm makes of a call's usage. It knows the higher rates of long requests, which `Price` does not."""
    if not listing.key:
        return None
    provider = litellm.model_cost[listing.key].get("litellm_provider", "")
    provider = provider if provider in litellm.provider_list else listing.provider
    try:
        return float(sum(litellm.cost_per_token(listing.key, custom_llm_provider=provider, usage_object=usage))) or None
    except Exception:  # the listed price then stands in
        return None
