"""Tool calls for models that have no native ones.

A reply is one JSON object, held to a schema where the server can do that. A file's content is asked for
apart, in a code block, because small models garble code that they must escape as a JSON string.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolCall, ToolSpec
from knowledge_sources.prompting import render

_BODY = "content"  # the argument that travels in a code block
_TEMPERATURE = 0.3  # at the default of local servers, 0.8, small models invent paths
_CALL_TOKENS = 2048  # a schema bounds a reply's form, not its length
_BLOCK = re.compile(r"^(`{3,})[^\n`]*\n(.*?)^\1[ \t]*$", re.M | re.S)


def reply(
    ask: Callable[[Request], Reply],
    messages: list[Message],
    tools: list[ToolSpec],
    allowed: list[ToolSpec] | None = None,
) -> Reply:
    """Get one tool call from a model that has no native tools.

    `allowed` narrows this reply's schema and not the prompt, so that a local server need not read the prompt again.
    """
    short = [_without_body(tool) for tool in tools]
    system = Message(role="system", content=render("text_protocol", system=messages[0].content, tools=short))
    history = [system, *(text for message in messages[1:] for text in _as_text(message))]
    schema = {"anyOf": [_call_schema(_without_body(tool)) for tool in allowed or tools]}
    answer = ask(Request(messages=history, reply_schema=schema, temperature=_TEMPERATURE, max_tokens=_CALL_TOKENS))
    if not (parsed := parse_call(answer.content)):
        return answer
    name, arguments = parsed
    if any(tool.name == name and _BODY in tool.parameters["properties"] for tool in tools) and _BODY not in arguments:
        answer = ask(Request(messages=[*history, *_asking_for_body(name, arguments)], temperature=_TEMPERATURE))
        if (body := parse_block(answer.content)) is not None:
            arguments[_BODY] = body
    return Reply(calls=[ToolCall(id=f"call_{len(messages)}", name=name, arguments=json.dumps(arguments))])


def parse_call(text: str) -> tuple[str, dict[str, Any]] | None:
    """The first JSON object that names a tool, whatever stands around it."""
    for start in list(re.finditer(r'\{\s*"(tool|arguments)"', text))[:20]:
        try:
            value, _ = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if isinstance(value.get("tool"), str) and isinstance(arguments := value.get("arguments", {}), dict):
            return value["tool"], arguments
    return None


def parse_block(text: str) -> str | None:
    block = _BLOCK.search(text)
    return block[2] if block else None


def _without_body(tool: ToolSpec) -> ToolSpec:
    properties = {name: schema for name, schema in tool.parameters["properties"].items() if name != _BODY}
    required = [name for name in tool.parameters.get("required", []) if name != _BODY]
    parameters = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return tool.model_copy(update={"parameters": parameters})


def _call_schema(tool: ToolSpec) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"tool": {"const": tool.name}, "arguments": tool.parameters},
        "required": ["tool", "arguments"],
        "additionalProperties": False,
    }


def _asking_for_body(name: str, arguments: dict[str, Any]) -> list[Message]:
    question = render("text_protocol_body", path=arguments.get("path", "the file"))
    return [_said(name, arguments), Message(role="user", content=question)]


def _said(name: str, arguments: dict[str, Any]) -> Message:
    return Message(role="assistant", content=json.dumps({"tool": name, "arguments": arguments}, ensure_ascii=False))


def _as_text(message: Message) -> Iterator[Message]:
    if message.role == "tool":
        yield Message(role="user", content=message.content)
    elif not message.calls:
        yield Message(role=message.role, content=message.content)
    for call in message.calls:
        arguments = json.loads(call.arguments)
        if isinstance(body := arguments.pop(_BODY, None), str):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", body))])
            yield from _asking_for_body(call.name, arguments)
            yield Message(role="assistant", content=f"{fence}\n{body}{fence}")
        else:
            yield _said(call.name, arguments)
