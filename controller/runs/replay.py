"""`maestro replay`: a new run from an old one's start, in which the record answers for the models."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement
from blackboard.model.run import FORMAT, PROOF_RULE, Attempt, Epoch, Inspection, Run, Verdict
from blackboard.model.steering import InstructionKind
from blackboard.store.board import Blackboard, create_run
from blackboard.store.snapshots import START, Snapshot, take_snapshot
from blackboard.store.transaction import Transaction
from harness.git.transport import CommitTransport
from knowledge_sources.settings import settings_of

_CARRIED = {
    *("requirement", "base", "head", "policy", "user_planned", "plan_wanted", "mends_without_plan"),
    *("left_out", "notices", "commit_subjects"),
}
_NOT_REACHED = "not reached"


def begin_replay(board: Blackboard, id: str) -> Blackboard:
    original = Blackboard.open(board.redis, board.run().replays or board.run_id)
    ended = original.run()
    start = original.get(Snapshot, START)
    if not ended.state.stopped or ended.resumes_at:
        raise UsageError(f"Run {ended.id} has not finished, so it cannot be replayed. `maestro resume` goes on.")
    if ended.rewinds:
        raise UsageError(f"Run {ended.id} was rolled back by hand, so its record holds more than one history.")
    if ended.rounds or any(each.kind is InstructionKind.TOLD for each in ended.instructions):
        raise UsageError(f"Run {ended.id} was steered by `tell`, `continue` or `update`, which a replay cannot repeat.")
    at_once = max([settings_of(ended).workers, *(len(epoch.attempts) for epoch in original.all(Epoch))])
    settings: dict[str, Any] = ended.settings | {"notify": {}, "workers": min(at_once, 256)}
    fields = start.run().model_dump(include=_CARRIED)
    run = Run(id=id, pool=id, replays=ended.id, repo=ended.repo, settings=settings, **fields)
    transport = CommitTransport(original, run.base)
    transport.obtain()
    share_base = transport.publish(run.base)

    def write(tx: Transaction) -> None:
        create_run(tx, run)
        tx.put_all(start.all(Requirement))
        tx.put_all(start.all(Contract))
        take_snapshot(tx, START)
        share_base(tx)

    replay = replace(board, run_id=id)
    replay.write(write)
    return replay


def judge_replay(board: Blackboard) -> dict[str, Any]:
    """The fields of the summary that say whether it went as the original did."""
    run = board.run()
    if run.resumes_at and run.exit_code != 1:  # it stopped for a cause of its own, such as a full disk
        return {}
    original = replace(board, run_id=run.replays)
    difference = next(
        (
            f"The first step that differs is {then[0]}: it was {then[1]}, and is now {now[1]}."
            for then, now in zip_longest(_course(original), _course(board), fillvalue=("the end", "absent"))
            if then != now
        ),
        "",
    )
    if run.resumes_at and (not difference or _NOT_REACHED in difference):  # a job has named the very step
        difference = run.reason
    if difference and (original.run().format < FORMAT or any(each.rule < PROOF_RULE for each in original.all(Verdict))):
        difference += " That run was judged by an earlier rule for DONE, and a replay uses today's, which may be why."
    same = f"The replay reached the same tree as run {run.replays}, with no model."
    return {
        "replays": run.replays,
        "same": not difference,
        "reason": difference or same,
        "exit_code": int(bool(difference)),
    }


def _course(board: Blackboard) -> Iterator[tuple[str, str]]:
    """Each judgement of the run and what it was, in an order that does not depend on timing."""
    run = board.run()
    attempts = board.all(Attempt)
    transport = CommitTransport(board, run.base)

    def judged(commit: str, inspections: list[Inspection]) -> str:
        if not commit:
            return _NOT_REACHED
        failed = sorted({failure.source for each in inspections for failure in each.blocking})
        tree = transport.obtain(commit).tree_of(commit)[:12]
        return f"the tree {tree}, which " + (f"failed {', '.join(failed)}" if failed else "passed")

    for epoch in board.all(Epoch):
        for attempt in sorted(attempts, key=lambda each: (each.number, each.task)):
            if attempt.epoch == int(epoch.id):
                yield f"the attempt {attempt.id}", judged(attempt.commit, [attempt.inspection])
        yield f"the merge of epoch {epoch.id}", judged(epoch.merged, list(epoch.inspections.values()))
    for verdict in board.all(Verdict):
        yield "the final check", judged(verdict.commit, [verdict.inspection])
    yield "the end", f"{run.state} on {judged(run.head, []).partition(',')[0]}"
