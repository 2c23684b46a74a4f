"""Which entries of the log are about a task."""

import re

from blackboard.model.events import Event
from blackboard.model.jobs import Approval
from blackboard.model.run import Epoch, Inspection, Verdict
from blackboard.store.reader import Reader


def concerns(board: Reader, event: Event, task: str) -> bool:
    """Whether the event names the task or one of its attempts, or is about something that the task is part of."""
    own = re.compile(rf"{re.escape(task)}|(gates-\d+-)?{re.escape(task)}-a\d+", re.I)
    return any(own.fullmatch(name) for name in (event.target, event.job, *_behind(board, event)))


def _behind(board: Reader, event: Event) -> list[str]:
    """The tasks and jobs behind an event whose target is an epoch, a commit or an approval."""
    if event.action_type == "APPROVAL":
        return [approval.job for approval in board.many(Approval, [event.target])]
    if event.action_type == "VERDICT":
        verdicts = [each for each in board.all(Verdict) if each.commit.startswith(event.target)]
        return [task for verdict in verdicts for task in _at_fault(verdict.inspection)]
    if event.action_type not in ("MERGE", "VALIDATION", "EPOCH_COMMIT", "ROLLBACK"):
        return []
    if not (epoch := board.find(Epoch, event.target.removeprefix("epoch "))):
        return []
    if event.action_type == "ROLLBACK":
        return list(epoch.attempts)
    inspection = epoch.inspections.get(event.agent_id)
    if event.action_type == "VALIDATION" and inspection and inspection.blocking:
        return _at_fault(inspection) or epoch.merged_tasks
    return epoch.merged_tasks


def _at_fault(inspection: Inspection) -> list[str]:
    blamed = [task for failure in inspection.failures for task in (*failure.blamed, failure.owed_by) if task]
    return blamed + [evidence.node for evidence in inspection.evidence if evidence.met is False]
