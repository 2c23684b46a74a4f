"""Turns litellm's response into a Reply, with all of its reasoning and usage."""

import json
from typing import Any

from knowledge_sources.agent.llm.messages import Reasoning, Reply, Request, ToolCall
from knowledge_sources.agent.llm.provider.history import fingerprints
from knowledge_sources.agent.llm.provider.listing import Listing, listed_cost

MAX_REPLY_CHARACTERS = 1_000_000
MAX_CALLS = 64  # in one reply

_PROVIDER_FIELDS = ("thought_signatures", "openai_responses_replay", "phase")  # that litellm reads back
_TEXTS = ("text", "summary")  # of OpenRouter's details, which a stream gives in pieces


def reply_of(response: Any, chunks: list[Any], request: Request, listing: Listing) -> Reply:
    choice = response.choices[0]
    message = choice.message
    calls: dict[str, ToolCall] = {}
    for index, call in enumerate(message.tool_calls or []):
        id = _storable(call.id)  # kept where possible: Gemini's holds the signature of its reasoning
        id = id if id and id not in calls else f"call_{len(request.messages)}_{index}_"
        arguments = _storable(call.function.arguments or "{}")
        calls[id] = ToolCall(id=id, name=_storable(call.function.name), arguments=arguments)
    reply = Reply(content=_storable(message.content), calls=list(calls.values()))
    reply.cut_off = choice.finish_reason == "length"
    reply.refusal = _refusal(choice)
    size = len(reply.content) + sum(len(call.id + call.name + call.arguments) for call in reply.calls)
    if size > MAX_REPLY_CHARACTERS or len(calls) > MAX_CALLS:
        reply = Reply(content="(too long to keep)", cut_off=True)
    else:
        parts = [each.delta for chunk in chunks for each in chunk.choices] or [message]
        reply.reasoning = _reasoning(message, parts, request, reply)
    _count(reply, getattr(response, "usage", None), listing)
    reply.read = reply.read or len(request.model_dump_json()) // 4  # where a server gives no figures
    reply.written = reply.written or size // 4 + 1
    return reply


def _refusal(choice: Any) -> str:
    """Why the model, or a filter before it, would not answer. Empty if it did."""
    if said := _field(choice.message, "refusal"):
        return _storable(said)[:300]
    if choice.finish_reason != "content_filter":
        return ""
    return f"its safety filter blocked the reply ({_field(choice, 'native_finish_reason') or 'content_filter'})"


def _reasoning(message: Any, parts: list[Any], request: Request, reply: Reply) -> Reasoning | None:
    """The reasoning in a reply. It is also gathered from the streamed `parts`, of which litellm drops some."""
    found = {
        "thinking_blocks": [block for block in _field(message, "thinking_blocks") or [] if _is_signed(block)],
        "reasoning_items": _field(message, "reasoning_items"),
        "reasoning_details": _joined([each for part in parts for each in _field(part, "reasoning_details") or []]),
    }
    fields = {name: value for name, value in found.items() if value}
    if not fields and not _field(message, "thinking_blocks") and (text := _field(message, "reasoning_content")):
        fields["reasoning_content"] = text
    if own := {name: value for name in _PROVIDER_FIELDS if (value := _field(message, name))}:
        fields["provider_specific_fields"] = own
    calls = [call for part in parts for call in part.tool_calls or []]
    of_calls = {
        call.id: {"extra_content": extra} for call in calls if call.id and (extra := _field(call, "extra_content"))
    }
    if not fields and not of_calls:
        return None
    text = json.dumps({"fields": fields, "of_calls": of_calls}, ensure_ascii=False)
    reasoning = Reasoning.model_validate_json(_storable(text))
    formats = [str(detail.get("format")) for detail in fields.get("reasoning_details", [])]
    if "thinking_blocks" in fields or any(each.startswith("anthropic") for each in formats):
        was_altered = not all(call.is_well_formed() for call in reply.calls)
        with_reply = Request(messages=[*request.messages, reply.as_message()], tools=request.tools)
        reasoning.bound_to = "an altered call" if was_altered else fingerprints(with_reply)[-1]
    return reasoning


def _is_signed(block: dict[str, Any]) -> bool:
    return bool(block.get("signature") or block.get("data"))


def _joined(details: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter's details, each whole again."""
    whole: list[dict[str, Any]] = []
    for detail in details:
        last = whole[-1] if whole else {}
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not is_same or last.get("signature") or "data" in detail:
            whole.append(dict(detail))
            continue
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in _TEXTS else value
    return whole


def _count(reply: Reply, usage: Any, listing: Listing) -> None:
    read = getattr(usage, "prompt_tokens_details", None)
    reply.read = _number(usage, "prompt_tokens")
    reply.written = _number(usage, "completion_tokens")
    reply.cached = min(_number(read, "cached_tokens"), reply.read)
    reply.cache_written = _number(read, "cache_creation_tokens") or _number(read, "cache_write_tokens")
    reply.thought = min(_number(getattr(usage, "completion_tokens_details", None), "reasoning_tokens"), reply.written)
    reported = getattr(usage, "cost", None)
    if isinstance(reported, int | float) and 0 <= reported < float("inf"):
        reply.cost = reported
        reply.cost_is_reported = True
        if getattr(usage, "is_byok", False):  # OpenRouter's fee, beside the vendor's own bill
            reply.cost += (getattr(usage, "cost_details", None) or {}).get("upstream_inference_cost") or 0
    elif reply.read and reply.written:
        reply.cost = listed_cost(listing, usage)


def _number(holder: Any, name: str) -> int:
    return max(getattr(holder, name, 0) or 0, 0)


def _field(holder: Any, name: str) -> Any:
    """A provider's own field. litellm puts it on the object itself, or among its `provider_specific_fields`."""
    return getattr(holder, name, None) or (getattr(holder, "provider_specific_fields", None) or {}).get(name)


def _storable(text: str | None) -> str:
    return (text or "").encode(errors="replace").decode()
