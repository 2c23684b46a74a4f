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
    """One for each job that has started. `ended` is 0 while it runs, and `epoch` is 0 between epochs."""
    subjects = {each.id: each for each in (*attempts, *epochs, *verdicts)}
    rows = []
    for job in (job for job in jobs if job.started):
        row = {"job": job.id, "agent": job.source, "label": job.id, "epoch": 0, "attempt": "", "outcome": "done"}
        match subject := subjects.get(job.subject):
            case Attempt() if job.source == GATEKEEPER:
                row |= {"label": subject.id, "attempt": subject.id, "epoch": job.epoch}
                # One that was kept for a later epoch had passed in this one.
                row |= _judged(subject.inspection if subject.epoch == job.epoch else Inspection())
            case Attempt():
                row |= {"attempt": subject.id, "epoch": job.epoch}
                if job.id == subject.id and subject.status in _OUTCOMES:
                    row |= _judged(subject.inspection) | {"outcome": _OUTCOMES[subject.status]}
            case Epoch():
                row |= {"label": f"epoch {subject.id}", "epoch": int(subject.id)}
                row |= _judged(subject.inspections.get(job.source, Inspection()))
            case Verdict():
                row |= {"label": "final check"} | _judged(subject.inspection)
        if job.status is not JobStatus.DONE:
            row |= {"outcome": _UNFINISHED.get(job.status, "waiting"), "cause": job.error}
        ended = 0 if job.status is JobStatus.RUNNING else job.ended
        times = {"started": job.started, "pauses": job.pauses, "ended": ended}
        rows.append({"cause": "", "worker": job.worker, "finished": job.status is JobStatus.DONE} | row | times)
    return rows


def _judged(inspection: Inspection) -> dict[str, Any]:
    blocking = inspection.blocking
    return {"outcome": "failed" if blocking else "passed", "cause": str(blocking[0]) if blocking else ""}
