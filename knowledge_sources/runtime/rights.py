"""What each role may write on the blackboard. Every write of a job is checked against this."""

from blackboard.model.contracts import Contract
from blackboard.model.jobs import Job
from blackboard.model.run import Attempt
from blackboard.store.rights import Rights
from blackboard.store.transaction import Reader
from knowledge_sources.roles.executor import Executor
from knowledge_sources.settings import CRITIC, GATEKEEPER, PLANNER, REVIEWER, VALIDATOR
from knowledge_sources.source import KnowledgeSource

_EVERYONE = ("job:{job}", "memory:{agent}", "approval:* * decision=PENDING answer=")
_EXECUTOR = (
    "attempt:{subject} * status=SUBMITTED|REJECTED|STOPPED",
    "req:{task} status=REVIEW",
    "scope:{task}-????????",
)
_REPLAY = ("approval:*", "run instructions")  # a replay copies the decisions on record, and their notes
_ROLES = {
    "preflight": ("run prepared settings notices",),
    PLANNER: ("req:* * status=PENDING", "contract:*", "run plans plan_wanted assumptions reason instructions_planned"),
    GATEKEEPER: (
        "attempt:{subject} status inspection",
        "epoch:* inspections",
        "verdict:*",
        "dispute:*",
        "contract:* status",
    ),
    VALIDATOR: ("epoch:* inspections", "contract:* status"),
    REVIEWER: ("epoch:* inspections", "dispute:* decision reason"),
    CRITIC: ("scope:{subject}", "appeal:{subject}", "dispute:{subject}", "job:* status=QUEUED"),
}


def rights_of(source: KnowledgeSource, job: Job, board: Reader) -> Rights:
    """A source that is not built in declares its own, as `writes`."""
    grants = _ROLES.get(source.name) or getattr(source, "writes", ())
    task = ""
    owned = []
    if isinstance(source, Executor):
        grants = _EXECUTOR
        task = board.get(Attempt, job.subject).task
        owned = [Contract.key_of("*")]
    names = {"job": job.id, "agent": source.name, "subject": job.subject, "task": task}
    grants = (*_EVERYONE, *grants)
    if board.run().replays:
        grants += _REPLAY
    return Rights(tuple(grant.format(**names) for grant in grants), tuple(owned))
