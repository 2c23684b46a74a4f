"""All that Maestro asks of AutoGen, which is in maintenance mode: an AssistantAgent that takes one step at a time.

The model and the tools block. That is safe, as each agent has a thread and an event loop of its own, and it
makes the tool calls of one reply run in order.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import TextMessage
from autogen_core import CancellationToken, FunctionCall, models
from autogen_core.tools import StaticWorkbench, TextResultContent, ToolResult, ToolSchema

from knowledge_sources.llm.messages import Call, Message, Reply, ToolSpec
from knowledge_sources.tools.toolbox import Toolbox

Respond = Callable[[list[Message], list[ToolSpec]], Reply]


class Assistant:
    def __init__(self, system: str, respond: Respond, toolbox: Toolbox) -> None:
        self._client, self._workbench = _Client(respond), _Workbench(toolbox)
        self._agent = AssistantAgent("agent", self._client, workbench=self._workbench, system_message=system)

    def step(self, said: str) -> Reply:
        """Tell the agent `said`, if anything; then one model reply, and its tool calls."""
        messages = [TextMessage(content=said, source="user")] if said else []
        asyncio.run(self._agent.on_messages(messages, CancellationToken()))
        if self._workbench.error:
            raise self._workbench.error
        return self._client.latest


class _Workbench(StaticWorkbench):  # not StaticStreamWorkbench, which bypasses an overridden call_tool
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__([])
        self._toolbox = toolbox
        self.error: Exception | None = None

    async def list_tools(self) -> list[ToolSchema]:
        return [cast(ToolSchema, spec.model_dump()) for spec in self._toolbox.specs()]

    async def call_tool(  # type: ignore[override]
        self, name: str, arguments: Mapping[str, Any] | None = None, **_: Any
    ) -> ToolResult:
        text = "Not run."
        try:
            if not self.error:
                text = self._toolbox.call(name, arguments)
        except Exception as error:  # raising here would hang the agent
            self.error = error
        return ToolResult(name=name, result=[TextResultContent(content=text)])


class _Client(models.ChatCompletionClient):
    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self.latest = Reply()

    async def create(
        self, messages: Sequence[models.LLMMessage], *, tools: Sequence[Any] = (), **_: Any
    ) -> models.CreateResult:
        history = [ours for message in messages for ours in _translated(message)]
        reply = self.latest = self._respond(history, [ToolSpec.model_validate(tool) for tool in tools])
        calls = [FunctionCall(id=call.id, name=call.name, arguments=call.arguments) for call in reply.calls]
        return models.CreateResult(
            finish_reason="function_calls" if calls else "stop",
            content=calls or reply.content,
            thought=reply.content if calls else None,
            usage=models.RequestUsage(reply.read, reply.written),
            cached=False,
        )

    @property
    def model_info(self) -> models.ModelInfo:
        return models.ModelInfo(
            vision=True, function_calling=True, json_output=False, structured_output=False, family="unknown"
        )

    def _unused(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("Maestro does not stream, and its Meter does the counting")

    create_stream = close = actual_usage = total_usage = count_tokens = remaining_tokens = _unused
    capabilities = property(_unused)


def _translated(message: models.LLMMessage) -> Iterator[Message]:
    if isinstance(message, models.FunctionExecutionResultMessage):
        yield from (Message(role="tool", content=result.content, call_id=result.call_id) for result in message.content)
    elif isinstance(message, models.AssistantMessage) and isinstance(message.content, list):
        calls = [Call(id=call.id, name=call.name, arguments=call.arguments) for call in message.content]
        yield Message(role="assistant", content=message.thought or "", calls=calls)
    elif isinstance(message, models.AssistantMessage):
        yield Message(role="assistant", content=str(message.content))
    else:
        yield Message(
            role="system" if isinstance(message, models.SystemMessage) else "user", content=str(message.content)
        )
