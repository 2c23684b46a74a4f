"""A conversation as one model may be sent it: with its own reasoning, and with call ids that it accepts.

Claude signs a thinking block together with all that came before it. So each such block is kept with a fingerprint of
that, and is sent only while the fingerprint holds.
"""

from hashlib import sha256
from typing import Any

from knowledge_sources.agent.llm.messages import Message, Request
from knowledge_sources.prompting import render

_GEMINI_SIGNATURE = "__thought__"  # litellm appends it to a call's id


def fingerprints(request: Request) -> list[str]:
    """For each message, a digest of the tools and of the conversation up to its end."""
    running = sha256("".join(tool.model_dump_json() for tool in request.tools).encode())
    digests = []
    for message in request.messages:
        running.update(message.model_dump_json(exclude={"reasoning", "model"}).encode())
        digests.append(running.hexdigest()[:16])
    return digests


def on_the_wire(request: Request, model: str, reasoning_from: int = 0) -> list[dict[str, Any]]:
    """The messages as they are sent to the endpoint whose identity is `model`.

    Those before `reasoning_from` go without their reasoning.
    """
    first_bound = _after_last_broken_binding(request)
    ids: dict[str, str] = {}
    wire = []
    for index, message in enumerate(request.messages):
        for position, call in enumerate(message.calls):
            is_own = message.model in (model, "") and ("gemini" in model or _GEMINI_SIGNATURE not in call.id)
            ids[call.id] = call.id if is_own else _plain_id(f"{index} {position}")
        wire.append(_message(message, ids))
        reasoning = message.reasoning
        if not reasoning or message.model != model or index < reasoning_from:
            continue
        if not reasoning.bound_to or index >= first_bound:
            wire[-1] |= reasoning.model_copy(deep=True).fields
            for call, sent in zip(message.calls, wire[-1].get("tool_calls", []), strict=True):
                sent |= reasoning.of_calls.get(call.id, {})
    return wire


def with_images(request: Request, wire: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add the images to what `on_the_wire` gave. Only a user's message may hold one, and not between two results."""
    shown = []
    waiting = []
    for message, sent, following in zip(request.messages, wire, [*request.messages[1:], None], strict=True):
        shown.append(sent)
        if message.image:
            waiting.append({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{message.image}"}})
        if waiting and not (following and following.role == "tool"):
            shown.append({"role": "user", "content": [{"type": "text", "text": render("screenshot")}, *waiting]})
            waiting = []
    return shown


def _after_last_broken_binding(request: Request) -> int:
    """The index from which bound reasoning holds. Claude lets blocks be left out at the start, and not between."""
    bound = {
        index: message.reasoning.bound_to
        for index, message in enumerate(request.messages)
        if message.reasoning and message.reasoning.bound_to
    }
    now = fingerprints(request) if bound else []
    return max((index + 1 for index, then in bound.items() if now[index] != then), default=0)


def _plain_id(place: str) -> str:
    """Nine letters and digits, which is what the strictest provider, Mistral, takes."""
    return sha256(place.encode()).hexdigest()[:9]


def _message(message: Message, ids: dict[str, str]) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content or (None if message.calls else "(empty)")}
    if message.calls:
        wire["tool_calls"] = [
            {"id": ids[call.id], "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.call_id:
        wire["tool_call_id"] = ids.get(message.call_id, message.call_id)
    return wire
