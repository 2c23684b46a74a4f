"""What a knowledge source is."""

from collections.abc import Iterable
from typing import Protocol

from pydantic import BaseModel

from blackboard.model.run import Run
from blackboard.store.transaction import Change, Reader
from knowledge_sources.runtime.work import Work

AGENT_QUEUE = "agents"  # jobs that mostly wait for a model
GATE_QUEUE = "gates"  # jobs that need a core


class Bid(BaseModel):
    """An offer to act. One that names no job is an offer to take the task `subject`, which the scheduler weighs."""

    subject: str = ""
    job: str = ""  # a stable id: a job is given out once, however often it is bid for
    fit: int = 0
    source: str = ""  # filled in when it is posted


class KnowledgeSource(Protocol):
    name: str
    queue: str
    watches: tuple[str, ...]  # key patterns below `maestro:<run>:`

    def precondition(self, board: Reader, run: Run) -> Iterable[Bid]:
        """A bid for each piece of work that the blackboard calls for now. Runs in the controller, and only reads."""

    def act(self, work: Work) -> Change:
        """Do the job, and return the change to write with its end. It runs in a worker, perhaps again after a crash."""
