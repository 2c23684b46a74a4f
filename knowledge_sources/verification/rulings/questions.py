"""What is put to the critic, the reviewer or a person, and what they rule."""

from blackboard.errors import NeedsPerson
from blackboard.model.entity import Entity, Word
from blackboard.model.events import digest
from blackboard.model.jobs import Decision
from blackboard.store.transaction import Reader
from knowledge_sources.settings import CRITIC, REVIEWER, Settings

PERSON = "a person"


class CriticCase(Entity):
    task: str
    attempt: str
    job: str = ""  # that waits for the ruling, if not the attempt's own
    decision: Decision = Decision.PENDING
    reason: str = ""
    unheard: str = ""  # why the critic could not rule

    @property
    def awaits_critic(self) -> bool:
        return self.decision is Decision.PENDING and not self.unheard


class ScopeRequest(CriticCase):
    """A request for paths beyond a task's scope. Its id comes from the task and the paths, so it is ruled on once."""

    kind = "scope"

    paths: list[str]
    why: str

    @staticmethod
    def id_of(task: str, paths: list[str]) -> str:
        return f"{task}-{digest(repr(sorted(paths)))[:8]}"


class Appeal(CriticCase):
    """A request for one more attempt at a task that has used up `qa_retry_limit`. A task has one in an epoch."""

    kind = "appeal"


class Topic(Word):
    EXPECTATION = "EXPECTATION"  # Does the requirement demand that these tests change?
    UNPROVEN = "UNPROVEN"  # Could no test have told this change?
    UNCHANGED = "UNCHANGED"  # Was nothing needed?
    CHECK = "CHECK"  # Is this check of the planner's wrong?


class Dispute(CriticCase):
    """A question about the evidence for DONE. Its id comes from what it is about, so it is ruled on once."""

    kind = "dispute"

    topic: Topic
    question: str
    detail: str = ""
    diff: str = ""
    covers: list[str] = []  # the fingerprints of changed expectations
    judge: str = ""  # who has it, or ruled on it; empty where nobody could
    replacement: str = ""  # for a check that is wrong
    is_about_steps: bool = False  # the check is a walk-through

    @staticmethod
    def id_of(topic: Topic, about: list[str]) -> str:
        return digest(repr([str(topic), about]))[:12]

    @property
    def awaits_critic(self) -> bool:
        return self.judge == CRITIC and super().awaits_critic

    @property
    def awaits_reviewer(self) -> bool:
        return self.judge == REVIEWER and self.decision is Decision.PENDING


CASES: dict[str, type[CriticCase]] = {kind.kind: kind for kind in (ScopeRequest, Appeal, Dispute)}


class AwaitsCritic(NeedsPerson):
    """The job waits as it would for a person, so that it holds no worker which the critic needs."""

    def __init__(self, case: CriticCase) -> None:
        self._case = case
        super().__init__(f"{case.task} waits for a ruling of {CRITIC}.")

    def is_over(self, reader: Reader) -> bool:
        return not reader.get(type(self._case), self._case.id).awaits_critic


def has_critic(settings: Settings) -> bool:
    """Whether the critic can rule. No run needs one, so a critic with no model is no error."""
    return settings.agent(CRITIC).can_work
