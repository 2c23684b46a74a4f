"""Asks the run's model whether a mutant that survived behaves just as the original does."""

from pydantic import BaseModel

from blackboard.errors import InfrastructureError, UsageError
from harness.budget import AgentStopped
from knowledge_sources.agent.llm.messages import Message, Request
from knowledge_sources.agent.llm.model import Model
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work


class Question(BaseModel):
    text: str


def is_equivalent(work: Work, original: str, mutant: str) -> bool | None:
    """Whether the model finds that a mutant behaves as the original. None if the run's budget forbids asking."""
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
