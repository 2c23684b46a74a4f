"""All that Maestro asks of AutoGen, which is in maintenance mode: an AssistantAgent that takes one step at a time.

The model and the tools block. That is safe, as each agent has a thread and an event loop of its own, and it
makes the tool calls of one reply run in order.

AutoGen would answer a malformed call itself, unrecorded, or hang on it. So it is handed each call with empty
arguments and told that the tool exists, and the workbench passes on the call as the model wrote it.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import TextMessage
from autogen_core import CancellationToken, FunctionCall, models
from autogen_core.tools import StaticWorkbench, TextResultContent, ToolResult, ToolSchema

from knowledge_sources.agent.llm.messages import Message, Reply, ToolCall

Respond = Callable[[list[Message]], Reply]
Perform = Callable[[ToolCall, bool], str]  # a call, and whether it was cut off


class Assistant:
    def __init__(self, system: str, respond: Respond, perform: Perform) -> None:
        self._client = _Client(respond)
        self._workbench = _Workbench(self._client, perform)
        self._agent = AssistantAgent("agent", self._client, workbench=self._workbench, system_message=system)

    def step(self, said: str) -> Reply:
        """Tell the agent `said`, if anything; then one model reply, and its tool calls."""
        messages = [TextMessage(content=said, source="user")] if said else []
        asyncio.run(self._agent.on_messages(messages, CancellationToken()))
        if self._workbench.error:
            raise self._workbench.error
        return self._client.latest


class _Workbench(StaticWorkbench):  # not StaticStreamWorkbench, which bypasses an overridden call_tool
    def __init__(self, client: "_Client", perform: Perform) -> None:
        super().__init__([])
        self._client = client
        self._perform = perform
        self.error: Exception | None = None

    async def list_tools(self) -> list[ToolSchema]:
        return [ToolSchema(name=call.name) for call in self._client.latest.calls]

    async def call_tool(self, name: str, *_: Any, call_id: str | None = None, **__: Any) -> ToolResult:
        text = "Not run."
        reply = self._client.latest
        try:
            if not self.error:
                call = next(call for call in reply.calls if call.id == call_id)
                text = self._perform(call, reply.cut_off and call is reply.calls[-1])
        except Exception as error:  # raising here would hang the agent
            self.error = error
        return ToolResult(name=name, result=[TextResultContent(content=text)])


class BareClient(models.ChatCompletionClient):
    """An AutoGen model client with every method filled in but `create`."""

    @property
    def model_info(self) -> models.ModelInfo:
        return models.ModelInfo(
            vision=True, function_calling=True, json_output=False, structured_output=False, family="unknown"
        )

    def _unused(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("Maestro streams and counts below AutoGen")

    create_stream = close = actual_usage = total_usage = count_tokens = remaining_tokens = _unused
    capabilities = property(_unused)


class _Client(BareClient):
    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._translated_so_far = 0
        self._history: list[Message] = []
        self.latest = Reply()

    async def create(self, messages: Sequence[models.LLMMessage], **_: Any) -> models.CreateResult:
        self._history += [ours for new in messages[self._translated_so_far :] for ours in self._translated(new)]
        self._translated_so_far = len(messages)
        reply = self.latest = self._respond(self._history)
        calls = [FunctionCall(id=call.id, name=call.name, arguments="{}") for call in reply.calls]
        return models.CreateResult(
            finish_reason="function_calls" if calls else "stop",
            content=calls or reply.content,
            usage=models.RequestUsage(reply.read, reply.written),
            cached=False,
        )

    def _translated(self, message: models.LLMMessage) -> Iterator[Message]:
        if isinstance(message, models.FunctionExecutionResultMessage):
            yield from (Message(role="tool", content=each.content, call_id=each.call_id) for each in message.content)
        elif isinstance(message, models.AssistantMessage):
            yield self.latest.as_message()  # AutoGen's own copy has no reasoning
        elif isinstance(message, models.SystemMessage):
            yield Message(role="system", content=message.content)
        else:
            yield Message(role="user", content=str(message.content))
