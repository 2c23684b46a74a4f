"""Finds the proof of one task: alone, or on a tree that holds other tasks' work too."""

from blackboard.model.proof import TaskProof
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt
from gates.checks.proof.change import Change, is_code
from gates.checks.proof.functions import changed_functions
from gates.checks.proof.prover import ProofReport, Standing, prove, prove_tests
from gates.checks.proof.runner import Check, VariantRunner
from gates.core.context import GateContext
from harness.git.store import MergeConflict
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import TESTER
from knowledge_sources.verification.criteria import run_criterion
from knowledge_sources.verification.rulings.disputes import review_follows


def writes_tests(task: Requirement) -> bool:
    return task.only_tests or task.assignee == TESTER


def prove_task(
    work: Work,
    ctx: GateContext,
    task: Requirement,
    attempts: list[Attempt],
    commands: list[str],
    walks: dict[str, Check],
) -> TaskProof:
    """Find what proves one task.

    `attempts` are its own in the context's head, oldest first, and `commands` are its criteria. `walks` are the run's
    walk-throughs that pass on the head, and are tried for whatever its tests leave open.
    """
    ctx.keeps_behaviour = task.keeps_behaviour
    change = _own_part(work, ctx, attempts)
    runner = VariantRunner(ctx)
    report = prove(change, runner)
    if report.standing is Standing.ONLY_TESTS:
        report = _prove_tests(work, change, runner, task) or report
    elif change.code and report.standing is not Standing.PROVED:
        if (checks := _checks(work, ctx, change, runner, commands)) or walks:
            report = prove(change, VariantRunner(ctx, checks, walks))
    elif change.code and walks and (report.unproven or report.untested_functions):
        report = prove(change, VariantRunner(ctx, walks=walks))
    if report.standing is Standing.UNPROVED and (shared := _proof_shared_with_others(change, runner)):
        report = report.model_copy(update={"standing": Standing.PROVED, "proof": shared, "unproven": [], "why": ""})
    return TaskProof(task=task.id, **report.model_dump(mode="json"))


def _own_part(work: Work, ctx: GateContext, attempts: list[Attempt]) -> Change:
    """The task's files as they would be without it, where other tasks may have changed the same files."""
    if len(attempts) == 1 and attempts[0].commit == ctx.commit:
        return Change.whole(ctx)
    store = work.transport.obtain(*(commit for attempt in attempts for commit in (attempt.base, attempt.commit)))
    without = ctx.commit
    shares_lines = False
    for attempt in reversed(attempts):
        try:
            without = store.pick(without, attempt.commit, attempt.base, "Undone")
        except MergeConflict as conflict:  # Other work touches its lines in these files, and is undone with it.
            shares_lines |= any(map(is_code, conflict.paths))
            rest = store.commit(store.grafted(attempt.base, attempt.commit, conflict.paths), attempt.commit, "Undone")
            without = store.rebased(rest, without)
            without = store.commit(store.grafted(without, attempt.base, conflict.paths), without, "Undone")
    old = {path: store.read(without, path) for path in store.changed(without, ctx.commit)}
    if not shares_lines:
        return Change(ctx, old)
    own = [
        function
        for attempt in attempts
        for path in attempt.changed
        for function in changed_functions(path, store.read(attempt.base, path), store.read(attempt.commit, path))
    ]
    return Change(ctx, old, set(map(str, own)))


def _prove_tests(work: Work, change: Change, runner: VariantRunner, task: Requirement) -> ProofReport | None:
    """A task that wrote tests and no code stands if it was meant to, or if its tests prove another task's code."""
    others = Change.whole(change.ctx)
    if others.code:
        own = [id for id in prove(others, runner).proof if runner.head[id].path in change.old]
        if own:
            return ProofReport(standing=Standing.PROVED, proof=own, offers_tests=True)
    if not writes_tests(task) and not review_follows(work):
        return None
    report = prove_tests(change, runner, others.functions)
    if report.standing is Standing.PROVED and not writes_tests(task):
        # Real tests do not show that the task needed no code. That is for the reviewer to find.
        return ProofReport(standing=Standing.UNCHANGED, why="It changes tests and no code.", offers_tests=True)
    return report


def _proof_shared_with_others(change: Change, runner: VariantRunner) -> list[str]:
    """The whole tree's proof, if other tasks' code breaks old tests without this task, as when a caller follows."""
    whole = Change.whole(change.ctx)
    if whole.old_code == change.old_code:
        return []
    ids = [id for id, case in runner.head.items() if case.outcome == "passed" and case.path not in whole.old]
    return prove(whole, runner).proof if runner.fail_twice(change.old_code, ids) else []


def _checks(
    work: Work, ctx: GateContext, change: Change, runner: VariantRunner, commands: list[str]
) -> dict[str, Check]:
    """The criteria that pass, and so may be proof.

    One that only runs tests which the test gate has results for is left out. It fails on the old code as soon as one
    file does not load, and with a function emptied as soon as any old test does, which proves nothing.
    """
    modules = {case.path for id, case in runner.head.items() if id not in runner.unitemised}
    judged_one_by_one = any(path in modules for path in change.test_side)

    def check(command: str) -> Check:
        return lambda commit: run_criterion(work.gate_environment, commit, command).ok

    outcomes = {command: run_criterion(work.gate_environment, ctx.commit, command) for command in commands}
    return {
        f"`{command}`": check(command)
        for command, ran in outcomes.items()
        if ran.ok and not (ran.ran_tests and judged_one_by_one)
    }
