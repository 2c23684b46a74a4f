"""What a model is shown of a long conversation.

Old turns are first shortened, and then dropped, each with its results. The opening and all news stay. It is done in
large steps, so that between them each request starts with the one before and a provider's cache holds. It costs no
model call, and depends only on what is in the journal, so a takeover arrives at the same window.
"""

import json
from collections.abc import Iterable

from harness.budget import AgentStopped
from knowledge_sources.agent.llm.messages import IMAGE_CHARACTERS, NEWS, Message, ToolCall
from knowledge_sources.prompting import cut, render

DEFAULT_CONTEXT_TOKENS = 100_000

_CHARACTERS_PER_TOKEN = 3  # code has more, so this errs on the safe side
_TOOLS = 5000  # characters, roughly, that the tools' descriptions take
_KEPT = 240  # characters of an old result or argument
_LEAST_ROOM = 16_000  # what one overflow can take the room down to; halved by each further one in a row
_MOST_OVERFLOWS = 5

Turn = list[Message]  # a reply, and all that the model is told before its next


class Window:
    def __init__(self, context_tokens: int | None, reply_tokens: int) -> None:
        context = context_tokens or max(DEFAULT_CONTEXT_TOKENS, 2 * reply_tokens)
        self._capacity = (context - reply_tokens) * _CHARACTERS_PER_TOKEN - _TOOLS
        self._opening: list[Message] = []
        self._turns: list[Turn] = []
        self._seen = self._shortened = self._dropped = self._overflows = 0
        self._old_news: list[str] = []

    def show(self, messages: list[Message]) -> list[Message]:
        """The messages to send. `messages` is the whole conversation, which only ever grows."""
        for message in messages[self._seen :]:
            if message.role == "assistant":
                self._turns.append([])
                self._overflows = 0
            (self._turns[-1] if self._turns else self._opening).append(message)
        self._seen = len(messages)
        room = max(self._capacity - _size(self._opening), _LEAST_ROOM >> 3)
        if self._history_size() > room:
            self._compact(room // 2)
        opening = self._opening
        if self._dropped:
            notice = render("dropped_turns", count=self._dropped, news=self._old_news)
            opening = [*opening[:-1], Message(role="user", content=f"{opening[-1].content}\n\n{notice}")]
        return [*opening, *(message for turn in self._turns for message in turn)]

    def overflowed(self) -> int:
        """Show less, as the model's real context is smaller. Returns how often in a row that has happened."""
        self._overflows += 1
        if self._overflows > _MOST_OVERFLOWS:
            raise AgentStopped("its task does not fit the model's context")
        if self._overflows == 3:
            task = self._opening[-1].content.split(render("briefing_end"), 1)[-1]
            self._opening[-1] = Message(role="user", content=task.strip())
        size = self._history_size()
        room = max(size * 3 // 4, _LEAST_ROOM >> (self._overflows - 1))
        self._capacity = min(self._capacity, _size(self._opening) + room)
        self._compact(size // 2)
        return self._overflows

    def _history_size(self) -> int:
        return sum(map(_size, self._turns))

    def _compact(self, target: int) -> None:
        turns = self._turns
        for turn in turns:
            if turn[0].reasoning and turn[0].reasoning.bound_to:  # It holds only for the history as it was.
                turn[0] = turn[0].model_copy(update={"reasoning": None})
        excess = self._history_size() - target
        while excess > 0 and self._shortened < len(turns) - 1:
            excess -= _shorten(turns[self._shortened], _KEPT)
            self._shortened += 1
        latest = _size(turns[-1]) if turns else 0
        if latest > target:  # a third is left for the outline of what came before
            excess -= _shorten(turns[-1], max(target * 2 // 3 // len(turns[-1]), _KEPT))
        while excess > 0 and len(turns) > 1 and target + excess > _LEAST_ROOM >> 3:
            oldest = turns.pop(0)
            self._old_news += [news for message in oldest if (news := _parts(message)[1])]
            self._shortened = self._shortened - 1
            self._dropped = self._dropped + 1
            excess = excess - _size(oldest)


def _size(messages: Iterable[Message]) -> int:
    size = 0
    for message in messages:
        size += 40 + len(message.content) + sum(80 + len(call.arguments) for call in message.calls)
        if message.image:
            size += IMAGE_CHARACTERS
        if message.reasoning:
            size += len(str(message.reasoning.fields))
    return size


def _parts(message: Message) -> tuple[str, str]:
    result, _, news = message.content.partition(NEWS)
    return (result, news) if message.role == "tool" else (message.content, "")


def _shorten(turn: Turn, limit: int) -> int:
    """Returns the characters saved."""
    before = _size(turn)
    for index, message in enumerate(turn):
        text, news = _parts(message)
        content = cut(text, limit) + (NEWS + news if news else "")
        calls = [_shortened(call, limit) for call in message.calls]
        turn[index] = message.model_copy(update={"content": content, "calls": calls, "image": ""})
    return before - _size(turn)


def _shortened(call: ToolCall, limit: int) -> ToolCall:
    arguments = json.loads(call.arguments)
    for name, value in arguments.items():
        if len(text := value if isinstance(value, str) else json.dumps(value)) > limit:
            arguments[name] = cut(text, limit)
    return ToolCall(id=call.id, name=call.name, arguments=json.dumps(arguments, ensure_ascii=False))
