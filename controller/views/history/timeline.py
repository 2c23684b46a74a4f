"""Who worked on what, and when. It is drawn from the jobs, so its cost does not grow with the log."""

from typing import Any

from blackboard.model.jobs import Job, JobStatus
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Inspection, Verdict
from knowledge_sources.settings import GATEKEEPER

_OUTCOMES = {AttemptStatus.BLAMED: "blamed", AttemptStatus.REJECTED: "rejected", AttemptStatus.STOPPED: "stopped"}
_UNFINISHED = {JobStatus.RUNNING: "running", JobStatus.WAITING: "waiting", JobStatus.FAILED: "failed"}


def spans(
    jobs: list[Job], attempts: list[Attempt], epochs: list[Epoch], verdicts: list[Verdict]
) -> list[dict[str, Any]]:
    """A span for each job that has started. `ended` is 0 while it runs, and `epoch` is 0 between epochs."""
    subjects = {each.id: each for each in (*attempts, *epochs, *verdicts)}
    rows = []
    for job in (job for job in jobs if job.started):
        row = {"job": job.id, "agent": job.source, "label": job.id, "epoch": 0, "outcome": "done"}
        row |= {"attempt": "", "verdict": ""}
        match subject := subjects.get(job.subject):
            case Attempt():
                row |= {"attempt": subject.id, "epoch": job.epoch} | _of_attempt(job, subject)
            case Epoch():
                row |= {"label": f"epoch {subject.id}", "epoch": int(subject.id)}
                row |= _judged(subject.inspections.get(job.source, Inspection()))
            case Verdict():
                row |= {"label": "final check", "verdict": subject.id} | _judged(subject.inspection)
        if job.status is not JobStatus.DONE:
            row |= {"outcome": _UNFINISHED.get(job.status, "waiting"), "cause": job.error}
        ended = 0 if job.status is JobStatus.RUNNING else job.ended
        times = {"started": job.started, "pauses": job.pauses, "ended": ended}
        rows.append({"cause": "", "worker": job.worker, "finished": job.status is JobStatus.DONE} | row | times)
    return rows


def _of_attempt(job: Job, attempt: Attempt) -> dict[str, Any]:
    """How the attempt, or its turn at the gates, came out in the job's own epoch."""
    then = attempt.standing_in(job.epoch)
    if job.source == GATEKEEPER:
        # An earlier release kept no standing for an attempt that passed and was gated again.
        return {"label": attempt.id} | _judged(then.inspection if then else Inspection())
    if job.id == attempt.id and then and then.status in _OUTCOMES:
        return _judged(then.inspection) | {"outcome": _OUTCOMES[then.status]}
    return {}


def _judged(inspection: Inspection) -> dict[str, Any]:
    blocking = inspection.blocking
    return {"outcome": "failed" if blocking else "passed", "cause": str(blocking[0]) if blocking else ""}
