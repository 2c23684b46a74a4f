"""The baselines whose agents pass messages."""

import asyncio
from collections.abc import Sequence
from typing import Any

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.conditions import FunctionalTermination
from autogen_agentchat.messages import BaseChatMessage, TextMessage
from autogen_agentchat.teams import SelectorGroupChat
from autogen_core import CancellationToken, models

from bench.contract_bench.systems.room import Room, decide, prompt, send
from knowledge_sources.agent.llm.autogen import BareClient
from knowledge_sources.agent.llm.messages import Message, Request
from knowledge_sources.agent.llm.model import Model

_MEMBERS = {
    "lead": "Plans the work and the interfaces, and settles disputes.",
    "backend": "Writes and fixes logic, libraries, servers and data.",
    "frontend": "Writes and fixes pages, clients and other user interfaces.",
    "tester": "Checks the work once it is written, and alone can declare it done.",
}


def pipeline(room: Room) -> bool:
    """Our own, in the manner of Agyn: a lead, a researcher, then an engineer and a reviewer until it is approved.

    There are as many rounds of review as Maestro has epochs.
    """
    room.speak("lead", send, writes=False)
    room.speak("researcher", send, writes=False)
    for _ in range(room.work.settings.max_epochs):
        room.speak("engineer", send)
        if room.speak("reviewer", decide).done:
            return True
    return False


def group_chat(room: Room) -> bool:
    """AutoGen's SelectorGroupChat: the model picks each next speaker, and all hear what is said."""
    errors: list[Exception] = []  # AutoGen would hand them on as text

    def done() -> bool:
        return any(said.done for said in room.messages)

    team = SelectorGroupChat(
        [_Member(role, room, errors) for role in _MEMBERS],
        _Selector(room, errors),
        termination_condition=FunctionalTermination(lambda _: done() or bool(errors)),
        max_turns=len(_MEMBERS) * room.work.settings.max_epochs,
        selector_prompt=prompt("selector"),
        selector_func=lambda _: None if room.messages else "lead",
    )
    asyncio.run(team.run(task=room.work.run.requirement))
    if errors:
        raise errors[0]
    return done()


class _Member(BaseChatAgent):
    def __init__(self, role: str, room: Room, errors: list[Exception]) -> None:
        super().__init__(role, _MEMBERS[role])
        self._room = room
        self._errors = errors

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return [TextMessage]

    async def on_messages(self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken) -> Response:
        ending = decide if self.name == "tester" else send
        text = ""
        try:
            if not self._errors:
                text = (await asyncio.to_thread(self._room.speak, self.name, ending, self.name != "lead")).message
        except Exception as error:
            self._errors.append(error)
        return Response(chat_message=TextMessage(content=text, source=self.name))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._room.messages.clear()


class _Selector(BareClient):
    """Its calls are paid for from the same budget."""

    def __init__(self, room: Room, errors: list[Exception]) -> None:
        self._model = Model(room.work, room.budget_tracker)
        self._errors = errors

    async def create(self, messages: Sequence[models.LLMMessage], **_: Any) -> models.CreateResult:
        history = [
            Message(
                role="assistant" if isinstance(each, models.AssistantMessage) else "user", content=str(each.content)
            )
            for each in messages
        ]
        try:
            choice = (await asyncio.to_thread(self._model.ask, Request(messages=history))).content
        except Exception as error:
            self._errors.append(error)
            choice = ""
        return models.CreateResult(finish_reason="stop", content=choice, usage=models.RequestUsage(0, 0), cached=False)
