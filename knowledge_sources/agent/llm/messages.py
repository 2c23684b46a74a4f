"""A conversation, in terms that owe nothing to a provider or framework."""

import json
from typing import Any, Literal

from pydantic import BaseModel

NEWS = "\n\n[News from the blackboard]\n"
"""Stands between a tool's result and what the agent is told only once."""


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


class Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    calls: list[ToolCall] = []
    call_id: str = ""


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
    read: int = 0  # tokens
    written: int = 0
    cost: float | None = None
