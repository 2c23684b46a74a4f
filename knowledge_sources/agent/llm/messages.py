"""A conversation, in terms that owe nothing to a provider or framework."""

import json
import re
from typing import Any, Literal

from pydantic import BaseModel, Field

NEWS = "\n\n[News from the blackboard]\n"
"""Stands between a tool's result and what the agent is told only once."""

IMAGE_CHARACTERS = 6000
"""As much text as costs about what a screenshot does. Its bytes say nothing about that."""


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON

    def parsed(self) -> dict[str, Any]:
        """Raises ValueError unless the arguments are a JSON object."""
        try:
            value = json.loads(self.arguments, strict=False)
            if not isinstance(value, dict):
                raise ValueError(f"they are a {type(value).__name__}")
            # JSON can spell half a surrogate pair, which no file or stream can hold.
            return dict(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
        except RecursionError as error:
            raise ValueError("they are nested too deeply") from error

    def as_kept(self) -> "ToolCall":
        """The call as the history holds it. Servers refuse a whole conversation for one call that is malformed."""
        try:
            arguments = json.dumps(self.parsed(), ensure_ascii=False)
        except ValueError:
            arguments = "{}"
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64] or "unnamed"
        return ToolCall(id=self.id, name=name, arguments=arguments)

    def is_well_formed(self) -> bool:
        """Whether the history holds it as it was made."""
        kept = self.as_kept()
        try:
            return bool(kept.name == self.name and json.loads(kept.arguments) == json.loads(self.arguments))
        except (ValueError, RecursionError):
            return False


class Reasoning(BaseModel):
    """What a model thought before it answered, in the form in which it wants it back."""

    fields: dict[str, Any] = {}  # of its message, by litellm's names
    of_calls: dict[str, dict[str, Any]] = {}  # fields of each call, by its id
    bound_to: str = ""  # the fingerprint of the conversation, if it is signed together with that

    @property
    def text(self) -> str:
        """As much of it as a person can read."""
        items = self.fields.get("reasoning_items", [])
        parts = [*self.fields.get("thinking_blocks", []), *self.fields.get("reasoning_details", [])]
        parts += [summary for item in items for summary in item.get("summary") or []]
        texts = [part.get("thinking") or part.get("text") or part.get("summary") for part in parts]
        return "\n\n".join(str(text) for text in [self.fields.get("reasoning_content"), *texts] if text)


class Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    calls: list[ToolCall] = []
    call_id: str = ""
    image: str = Field(default="", exclude=True)  # a JPEG in base64 that goes with a tool's result
    model: str = ""  # the identity of the endpoint that said it
    reasoning: Reasoning | None = None


class ToolSpec(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class Request(BaseModel):
    messages: list[Message]
    tools: list[ToolSpec] = []
    reply_schema: dict[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None


class Reply(BaseModel):
    content: str = ""
    calls: list[ToolCall] = []
    cut_off: bool = False
    refused_tools: bool = False  # the model has no native tool calling; nothing was spent
    overflowed: bool = False  # the request did not fit the model's context; nothing was spent
    refusal: str = ""  # why the model or its safety filter would not answer
    model: str = ""  # the identity of the endpoint that gave it
    reasoning: Reasoning | None = None
    read: int = 0  # tokens
    cached: int = 0  # of those read, from the provider's cache
    cache_written: int = 0  # of those read, into it
    written: int = 0
    thought: int = 0  # of those written
    cost: float | None = None
    cost_is_reported: bool = False  # by the provider itself

    def as_message(self) -> Message:
        calls = [call.as_kept() for call in self.calls]
        return Message(role="assistant", content=self.content, calls=calls, model=self.model, reasoning=self.reasoning)
