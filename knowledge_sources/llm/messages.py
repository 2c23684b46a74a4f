"""A conversation, in terms that owe nothing to a provider or framework."""

from typing import Any, Literal

from pydantic import BaseModel


class Call(BaseModel):
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON


class Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    calls: list[Call] = []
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
    calls: list[Call] = []
    cut_off: bool = False
    refused_tools: bool = False  # the model has no native tool calling; nothing was spent
    read: int = 0  # tokens
    written: int = 0
    cost: float | None = None
