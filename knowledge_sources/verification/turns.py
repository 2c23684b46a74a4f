"""VALID's judges take turns on the merged tree, cheapest first. The first to find a blocking failure ends it."""

from blackboard.model.run import Attempt, Epoch, EpochOutcome, Evidence, Inspection, Run, State
from blackboard.store.transaction import Reader, Transaction
from knowledge_sources.plugins import plugin_judges
from knowledge_sources.settings import GATEKEEPER, REVIEWER, VALIDATOR, settings_of


def next_judge(run: Run, epoch: Epoch) -> str | None:
    if any(failure.blocks for failure in epoch.failures):
        return None
    judges = [VALIDATOR, GATEKEEPER, *plugin_judges()]
    if settings_of(run).agent(REVIEWER).enabled:
        judges.append(REVIEWER)
    return next((judge for judge in judges if judge not in epoch.inspections), None)


def awaiting(board: Reader, run: Run, judge: str) -> Epoch | None:
    """The epoch, if it is this judge's turn."""
    if run.state is not State.VALID:
        return None
    epoch = board.get(Epoch, str(run.epoch))
    return epoch if epoch.merged and next_judge(run, epoch) == judge else None


def merged_attempts(board: Reader, epoch_id: str) -> list[Attempt]:
    epoch = board.get(Epoch, epoch_id)
    return board.many(Attempt, [epoch.attempts[task] for task in epoch.merged_tasks])


def record(tx: Transaction, epoch_id: str, inspection: Inspection) -> None:
    tx.get(Epoch, epoch_id).inspections[tx.agent] = inspection
    log_inspection(tx, "VALIDATION", f"epoch {epoch_id}", inspection)


def log_inspection(tx: Transaction, action_type: str, target: str, inspection: Inspection) -> None:
    tx.log(
        action_type,
        target,
        status="failed" if inspection.blocking else "passed",
        error="\n".join(map(str, inspection.blocking)),
        note=", ".join(f"{gate.name} {gate.status}" for gate in inspection.gates),
    )


def prose_evidence(board: Reader) -> dict[tuple[str, str], Evidence]:
    """The reviewer's latest word on each prose criterion, from committed epochs."""
    return {
        (evidence.node, evidence.criterion): evidence
        for epoch in board.all(Epoch)
        if epoch.outcome is EpochOutcome.COMMITTED
        for evidence in epoch.inspections.get(REVIEWER, Inspection()).evidence
    }


def final_review(board: Reader) -> Inspection:
    """The reviewer's inspection of the latest committed epoch."""
    committed = [epoch for epoch in board.all(Epoch) if epoch.outcome is EpochOutcome.COMMITTED]
    return committed[-1].inspections.get(REVIEWER, Inspection()) if committed else Inspection()
