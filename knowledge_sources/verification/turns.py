"""VALID's judges take turns on the merged tree, cheapest first. A turn with a blocking failure is the last."""

from blackboard.model.run import Attempt, Epoch, EpochOutcome, Evidence, Inspection, Run, State
from blackboard.store.transaction import Reader, Transaction
from knowledge_sources.plugins import plugin_judges
from knowledge_sources.settings import GATEKEEPER, REVIEWER, VALIDATOR, settings_of


def judges_due(board: Reader, run: Run, epoch: Epoch) -> list[str]:
    """Whose turn it is. VALID is over when it is nobody's."""
    found = epoch.inspections
    for turn in _turns(board, run, epoch):
        if due := [judge for judge in turn if judge not in found]:
            return due
        if any(found[judge].blocking for judge in turn):
            return []
    # A review beside the suite was not asked what the suite has brought up since.
    if REVIEWER in found and set(found[GATEKEEPER].disputes) - set(found[REVIEWER].disputes):
        return [REVIEWER]
    return []


def _turns(board: Reader, run: Run, epoch: Epoch) -> list[list[str]]:
    turns = [[judge] for judge in (VALIDATOR, GATEKEEPER, *plugin_judges())]
    if not settings_of(run).agent(REVIEWER).enabled:
        return turns
    if reviews_beside_suite(board, epoch):
        return [[VALIDATOR], [GATEKEEPER, REVIEWER]]
    return [*turns, [REVIEWER]]


def reviews_beside_suite(board: Reader, epoch: Epoch) -> bool:
    """Whether the reviewer starts with the gatekeeper: the whole suite is still to run, and it need not know more.

    An attempt that is alone in its epoch has had the whole suite. The answer must hold for all of VALID, so it rests
    only on what was known before the merge.
    """
    if len(epoch.attempts) < 2 or plugin_judges():
        return False
    if any(_leaves_a_question(attempt.inspection) for attempt in merged_attempts(board, epoch.id)):
        return False
    return not any(each.walk_throughs for each in board.tree())  # The reviewer is shown how they went.


def _leaves_a_question(inspection: Inspection) -> bool:
    is_unsettled = any(proof.provisional for proof in inspection.proofs)
    return bool(inspection.disputes) or is_unsettled or not all(each.allowed_by for each in inspection.expectations)


def awaiting(board: Reader, run: Run, judge: str) -> Epoch | None:
    """The epoch, if it is this judge's turn."""
    if run.state is not State.VALID:
        return None
    epoch = board.get(Epoch, str(run.epoch))
    return epoch if epoch.merged and judge in judges_due(board, run, epoch) else None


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
