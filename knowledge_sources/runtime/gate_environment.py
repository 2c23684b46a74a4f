"""What gates are given inside a run."""

from functools import partial
from typing import TYPE_CHECKING, cast

from pydantic import BaseModel

from blackboard.errors import InfrastructureError, UsageError
from blackboard.store.board import Blackboard
from gates.core.context import JUDGED, GateEnvironment
from harness.budget import AgentStopped
from knowledge_sources.agent.llm.messages import Message, Request
from knowledge_sources.prompting import render

if TYPE_CHECKING:
    from knowledge_sources.runtime.work import Work


class SharedResultCache:
    """Gate results by tree, shared by all workers of a run. It leaves no events.

    A result holds only among the same dependencies: a test that failed for want of one must excuse nothing later.
    """

    def __init__(self, board: Blackboard, dependencies: str) -> None:
        self._board = board
        self._dependencies = dependencies

    def get(self, key: str, /) -> str | None:
        value = cast(bytes | None, self._board.redis.hget(*self._place(key)))
        return value.decode() if value else None

    def __setitem__(self, key: str, value: str, /) -> None:
        self._board.redis.hset(*self._place(key), value)

    def _place(self, key: str) -> tuple[str, str]:
        if key.startswith(JUDGED):  # it was paid for, so it is kept when the rest is dropped
            return self._board.key("mutants"), key
        return self._board.key("cache"), f"{key} {self._dependencies}"


class Question(BaseModel):
    text: str


def open_gate_environment(work: "Work") -> GateEnvironment:
    judge = partial(_is_equivalent, work) if work.settings.model else None
    store = work.transport.obtain()
    settings = work.settings.qa_gates
    cache = SharedResultCache(work.board, work.dependencies.stamp())
    return GateEnvironment(store, work.sandbox, work.environment, settings, cache, judge)


def _is_equivalent(work: "Work", original: str, mutant: str) -> bool | None:
    """Asks the run's model, within the run's budget."""
    from knowledge_sources.agent.llm.model import Model

    wanted = Question(text=render("mutant", original=original, mutant=mutant))
    model = Model(work, work.budget_tracker(work.job.id))
    try:
        # A job that was taken over passes by the mutants whose answers are cached, but its journal still holds them.
        while True:
            asked = work.journal.step(Question, lambda: wanted)
            reply = model.ask(Request(messages=[Message(role="user", content=asked.text)], max_tokens=1000))
            if asked == wanted:
                return reply.content.strip().rpartition("\n")[2].strip("*`. ") == "EQUIVALENT"
    except (AgentStopped, InfrastructureError, UsageError) as cause:
        work.board.log("MODEL_ERROR", work.settings.model, status="failed", error=f"No mutant is judged: {cause}")
        return None
