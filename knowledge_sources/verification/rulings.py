"""What is put to the critic, and what it rules."""

from blackboard.errors import NeedsPerson
from blackboard.model.entity import Entity
from blackboard.model.events import digest
from blackboard.model.jobs import Decision
from blackboard.store.transaction import Reader
from knowledge_sources.settings import CRITIC, Settings


class CriticCase(Entity):
    task: str
    attempt: str
    decision: Decision = Decision.PENDING
    reason: str = ""
    unheard: str = ""  # why the critic could not rule

    @property
    def awaits_critic(self) -> bool:
        return self.decision is Decision.PENDING and not self.unheard


class ScopeRequest(CriticCase):
    """For paths beyond a task's scope. Its id comes from the task and the sorted paths, so it is ruled on once."""

    kind = "scope"

    paths: list[str]
    why: str

    @staticmethod
    def id_of(task: str, paths: list[str]) -> str:
        return f"{task}-{digest(repr(sorted(paths)))[:8]}"


class Appeal(CriticCase):
    """For one more attempt at a task that has used up `qa_retry_limit`. A task has at most one in an epoch."""

    kind = "appeal"


class AwaitsCritic(NeedsPerson):
    """The job waits as it would for a person, so that it holds no worker which the critic needs."""

    def __init__(self, request: ScopeRequest) -> None:
        self._id = request.id
        super().__init__(f"{request.task} waits for {CRITIC} to rule on {', '.join(request.paths)}.")

    def is_over(self, reader: Reader) -> bool:
        return not reader.get(ScopeRequest, self._id).awaits_critic


def has_critic(settings: Settings) -> bool:
    """No run needs one, so a critic with no model is no error."""
    critic = settings.agent(CRITIC)
    return critic.enabled and bool(critic.model)
