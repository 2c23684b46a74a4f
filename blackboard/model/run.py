"""The controller's state: a run, its epochs and attempts, and the evidence about them."""

import time
from typing import Any, Self

from pydantic import BaseModel, Field

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.entity import Entity, Word
from blackboard.model.migrations import migrate_attempt, migrate_run
from blackboard.model.proof import ChangedExpectation, TaskProof
from blackboard.model.requirements import Requirement
from blackboard.model.steering import Instruction, PendingMerge, Round
from blackboard.model.walk_through import WalkRecord

FORMAT = 2
"""The version of everything stored under `maestro:<run>:`. Earlier ones are read through `migrations`."""

PROOF_RULE = 2
"""The version of the rule for DONE. The first took any test with a new name for proof."""

GAVE_UP = "gave_up"
"""The source of the failure of an attempt whose agent gave up."""

SHARED_POOL = "shared"


class State(Word):
    PLAN = "PLAN"
    ASSIGN = "ASSIGN"
    EXEC = "EXEC"
    VALID = "VALID"
    COMMIT = "COMMIT"
    CHECK = "CHECK"
    DONE = "DONE"
    FAIL = "FAIL"
    WAITING = "WAITING"

    @property
    def stopped(self) -> bool:
        return self in (State.DONE, State.FAIL, State.WAITING)


class Failure(BaseModel):
    """Something that stands between a tree and DONE."""

    source: str  # a gate's name, or criterion, browse, contract_validator, review or merge
    message: str
    path: str = ""
    line: int = 0
    subject: str = ""  # the test, command or contract that failed
    related: list[str] = []  # other files that it involves
    blamed: list[str] = []  # tasks
    yields_to: list[str] = []  # tasks that must land before the blamed ones try again
    owed_by: str = ""  # an unfinished task that must clear it
    advice: bool = False

    @property
    def blocks(self) -> bool:
        return not self.owed_by and not self.advice

    @property
    def key(self) -> tuple[str, str]:
        """The same for the same failure on another tree."""
        return self.source, self.subject or self.path

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"[{self.source}] {place + ': ' if place else ''}{self.message}"


class Evidence(BaseModel):
    """How one acceptance criterion fared. `met` is None where nothing judged it."""

    node: str
    criterion: str
    met: bool | None
    detail: str = ""
    waived: bool = False  # this check of the planner's cannot be run, or the critic found it wrong and gave no other
    walk: WalkRecord | None = None  # of a walk-through that was played


class GateFinding(BaseModel):
    path: str = ""
    line: int = 0
    message: str
    subject: str = ""
    related: list[str] = []
    agent: str = ""


class GateReport(BaseModel, extra="allow"):
    """One gate's result, as `maestro gates --json` gives it. Fields that only some gates have are kept as they are."""

    name: str
    status: str
    details: str = ""
    findings: list[GateFinding] = []
    known: list[GateFinding] = []  # the base has them too
    unchecked: list[str] = []
    seconds: float = 0  # recorded for proof


class Inspection(BaseModel):
    """What one judge found on one tree."""

    failures: list[Failure] = []
    gates: list[GateReport] = []
    evidence: list[Evidence] = []
    points: list[Evidence] = []  # of the user's own requirement, as the reviewer found them
    proofs: list[TaskProof] = []
    expectations: list[ChangedExpectation] = []
    disputes: list[str] = []  # left to the reviewer

    @property
    def blocking(self) -> list[Failure]:
        return [failure for failure in self.failures if failure.blocks]


class Run(Entity):
    kind = "run"

    format: int = FORMAT
    requirement: str
    repo: str
    base: str
    head: str  # the latest committed epoch
    base_branch: str = ""  # the user's branch that the base was taken from
    commit_subjects: list[str] = []  # the latest before the base, which show the repository's style
    issue: int = 0  # the number of the issue that the requirement was read from
    left_out: list[str] = []  # the user's uncommitted files
    notices: list[str] = []  # what else its checkouts lack
    settings: dict[str, Any] = {}
    policy: dict[str, Any] = {}
    pool: str = SHARED_POOL  # names the RQ queues that carry its jobs
    replays: str = ""  # the run whose record stands in for the models
    plan_only: bool = False  # stop once there is a plan
    created: float = Field(default_factory=time.time)
    ended: float = 0
    idle_seconds: float = 0  # between stopping and going on again

    state: State = State.PLAN
    reason: str = ""
    exit_code: int = 0
    delivery_error: str = ""  # why the branch could not be updated; `reason` ends with it
    resumes_at: State | None = None  # set while it is stopped for a cause that a person can remove
    cancelled: bool = False  # its state is then FAIL
    prepared: bool = False
    user_planned: bool = False  # no planner takes part in the current round
    plan_wanted: bool = False
    plans: int = 0
    mends_without_plan: bool = False  # see `authors_can_mend`. An older run lacks it, and so replays as it went.
    last_chance: bool = False  # the one replan after an unmet CHECK is used
    assumptions: list[str] = []
    epoch: int = 0
    rollbacks: int = 0  # that count towards max_retries
    rewinds: int = 0  # by `maestro rollback`
    productive_epochs: int = 0  # that landed a task for the first time; they do not count towards max_epochs
    epochs_undone: int = 0  # by those; they do not count towards max_epochs
    setback: list[Failure] = []  # why the latest epoch or CHECK failed
    owed: list[Failure] = []
    instructions: list[Instruction] = []
    instructions_planned: int = 0  # how many of them the plan has taken into account
    rounds: list[Round] = []  # after the first
    merging: PendingMerge | None = None

    @classmethod
    def key_of(cls, id: str) -> str:
        return cls.kind

    @classmethod
    def decode(cls, fields: dict[str, str]) -> Self:
        if int(fields["format"]) > FORMAT:
            raise UsageError(
                f"Run {fields['id']} is stored in format {fields['format']}, and this Maestro reads up to "
                f"format {FORMAT}. Upgrade Maestro."
            )
        return super().decode(migrate_run(fields))

    @property
    def branch(self) -> str:
        return f"maestro/{self.id}"

    @property
    def has_ended(self) -> bool:
        """Whether it has stopped for good."""
        return self.state.stopped and not self.resumes_at

    @property
    def is_in_first_work(self) -> bool:
        """Whether it is making its first plan, or the attempts of its first epoch."""
        return self.epoch <= 1 and self.state in (State.PLAN, State.EXEC)

    @property
    def seconds(self) -> float:
        """How long it has been at work."""
        return (self.ended or time.time()) - self.created - self.idle_seconds

    def branch_commit(self, verdicts: "list[Verdict]") -> str:
        """The latest committed epoch, unless CHECK's last word on it was that nothing vouches for it."""
        vouched = {each.commit: each.vouched for each in verdicts}
        if vouched.get(self.head, True):
            return self.head
        return self.rounds[-1].start if self.rounds else self.base

    @property
    def branch_base(self) -> str:
        """The base that the branch rests on. It differs from `base` until an update's merge has landed."""
        return self.merging.earlier_base if self.merging else self.base

    def is_users(self, requirement: Requirement) -> bool:
        """Whether the user wrote it, so that its checks and exemptions are their own word."""
        return self.user_planned if requirement.by_user is None else requirement.by_user

    @property
    def verdict_id(self) -> str:
        if self.rounds:
            return f"{self.epoch}.{self.plans}.{self.rewinds}.{len(self.rounds)}"
        if self.rewinds:
            return f"{self.epoch}.{self.plans}.{self.rewinds}"
        return f"{self.epoch}.{self.plans}"


class AttemptStatus(Word):
    WORKING = "WORKING"
    SUBMITTED = "SUBMITTED"  # in the gate queue
    PASSED = "PASSED"
    REJECTED = "REJECTED"  # by a gate or the harness
    STOPPED = "STOPPED"  # by a budget, or for making no progress
    BLAMED = "BLAMED"
    KEPT = "KEPT"
    COMMITTED = "COMMITTED"
    UNDONE = "UNDONE"  # by `maestro rollback`


class AttemptInEpoch(BaseModel):
    """How an attempt fared in one epoch."""

    epoch: int
    status: AttemptStatus
    inspection: Inspection


class Attempt(Entity):
    kind = "attempt"

    task: str
    number: int
    agent: str
    epoch: int
    base: str
    continues: str = ""  # the commit of an earlier attempt, whose changes it starts with
    status: AttemptStatus = AttemptStatus.WORKING
    commit: str = ""
    changed: list[str] = []
    summary: str = ""
    commit_message: str = ""  # as its author proposed it, and from the merge on as it was committed
    heard: int = 0  # how many of the run's instructions its agent was told
    explanation: str = ""  # why no test could tell it, why nothing was needed, or why an expectation changed
    blocked: str = ""  # why scope or budget that it asked for was refused
    budget_refused: bool = False  # a person granted its task no further budget
    reminder_of: str = ""  # an attempt that passed, and that stands if this one comes to nothing
    terms: str = ""  # a digest of the exemptions and contracts that it was made under
    uses: dict[str, int] = {}  # the version of each contract that its agent was last shown
    published: list[Contract] = []
    inspection: Inspection = Inspection()
    earlier: list[AttemptInEpoch] = []  # in the epochs after which it was gated again

    def standing_in(self, epoch: int) -> AttemptInEpoch | None:
        latest = AttemptInEpoch(epoch=self.epoch, status=self.status, inspection=self.inspection)
        return next((each for each in (*self.earlier, latest) if each.epoch == epoch), None)

    @classmethod
    def decode(cls, fields: dict[str, str]) -> Self:
        return super().decode(migrate_attempt(fields))


class EpochOutcome(Word):
    OPEN = "OPEN"
    COMMITTED = "COMMITTED"
    ROLLED_BACK = "ROLLED_BACK"
    UNDONE = "UNDONE"  # by `maestro rollback`


class Epoch(Entity):
    """Its id is its number."""

    kind = "epoch"

    base: str
    attempts: dict[str, str] = {}  # each task's latest attempt, in merge order
    contracts_before: list[Contract] = []
    merged: str = ""
    merged_tasks: list[str] = []
    instructions: list[int] = []  # the numbers of those that the merged tree should meet
    inspections: dict[str, Inspection] = {}  # of the merged tree, by knowledge source
    outcome: EpochOutcome = EpochOutcome.OPEN

    @property
    def failures(self) -> list[Failure]:
        return [failure for inspection in self.inspections.values() for failure in inspection.failures]


class Verdict(Entity):
    """CHECK's judgement of a clean checkout. The run is DONE if and only if it has no failures."""

    kind = "verdict"

    commit: str
    inspection: Inspection
    rule: int = 1  # see PROOF_RULE
    proof: list[str] = []  # tests and criteria
    unproven: list[str] = []  # files that no test could have told from their old selves
    vouched: bool = False  # each task is proved, or excused from it
    caveats: list[str] = []  # what was not checked
