"""Work that the controller has given out, and questions that wait for a person."""

from typing import Self

from blackboard.model.entity import Entity, Word
from blackboard.model.migrations import migrate_job


class JobStatus(Word):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    WAITING = "WAITING"
    DONE = "DONE"
    FAILED = "FAILED"


class Job(Entity):
    """One activation of a knowledge source. Its id is stable, so the same work is never given out twice."""

    kind = "job"

    source: str
    subject: str
    queue: str
    epoch: int = 0
    status: JobStatus = JobStatus.QUEUED
    worker: str = ""
    claims: int = 0
    started: float = 0
    ended: float = 0
    pauses: list[tuple[float, float]] = []  # from when to when it was stopped, as for a person's answer
    activity: str = ""  # what it is waiting for while it runs, such as a model's reply
    error: str = ""
    exit_code: int = 0
    at_cap: bool = False  # it last stopped at the run's money cap

    @classmethod
    def decode(cls, fields: dict[str, str]) -> Self:
        return super().decode(migrate_job(fields))


def job_lease(job_id: str) -> str:
    return f"job:{job_id}"


class Decision(Word):
    PENDING = "PENDING"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"


PUSH = "push"
"""The `job` of an approval that `maestro pr` waits for."""


class Approval(Entity):
    """One action or question put to a person. The job that asked waits for the decision."""

    kind = "approval"

    job: str
    agent: str
    question: str
    detail: str = ""
    decision: Decision = Decision.PENDING
    answer: str = ""
    grants: dict[str, list[str]] = {}  # the tools and services that it adds to the run, once approved
