"""Finds whose fault a failure of the merged tree is, so that the others' work can be kept."""

from blackboard.model.run import Attempt, Epoch, Failure, Inspection
from harness.git.store import MergeConflict
from knowledge_sources.app.walks import BROWSE, passes, walks_in_force
from knowledge_sources.settings import TESTER
from knowledge_sources.verification.criteria import CRITERION, run_criterion
from knowledge_sources.verification.inspector import Inspector

Key = tuple[str, str]


def assign_blame(inspector: Inspector, epoch: Epoch, failures: list[Failure]) -> None:
    """The side that departs from the contract, else the attempt whose removal cures it, else all involved."""
    attempts = inspector.attempts
    everyone = [attempt.task for attempt in attempts]
    unexplained = [failure for failure in failures if not failure.blamed]
    if len(attempts) == 1 or not unexplained:
        for failure in unexplained:
            failure.blamed = everyone
        return
    seen_before = {failure.key for failure in inspector.work.run.setback if failure.blamed}
    left_without = {attempt.task: _left_without(inspector, epoch, attempt, unexplained) for attempt in attempts}
    for failure in unexplained:
        blame_by_removal(failure, attempts, left_without)
        if not failure.blamed or failure.key in seen_before:  # Blaming fewer did not help last time.
            involved = {*failure.blamed, *failure.yields_to, *_involved(inspector, failure)}
            failure.blamed = [task for task in everyone if task in involved] or everyone
            failure.yields_to = []
    spare_victims(attempts, [failure for failure in unexplained if failure.key not in seen_before])


def blame_by_removal(failure: Failure, attempts: list[Attempt], left_without: dict[str, set[Key]]) -> None:
    """Blame each failure on the attempts whose removal cures it.

    `left_without` has, for each task, the failures that remain when its attempt is left out.
    """
    # Removing the test agent's work removes the test, which cures nothing.
    cures = [each.task for each in attempts if failure.key not in left_without[each.task] and each.agent != TESTER]
    # Where each works without the other, the later one must fit itself to the earlier.
    failure.blamed = cures[-1:]
    failure.yields_to = cures[:-1]


def _left_without(inspector: Inspector, epoch: Epoch, removed: Attempt, failures: list[Failure]) -> set[Key]:
    others = [attempt for attempt in inspector.attempts if attempt is not removed]
    store = inspector.work.transport.obtain(*(c for each in others for c in (each.base, each.commit)))
    commit = epoch.base
    try:
        for attempt in others:
            commit = store.pick(commit, attempt.base, attempt.commit, attempt.task)
    except MergeConflict:
        return {failure.key for failure in failures}
    found = Inspection()
    if gates := {failure.source for failure in failures} - {CRITERION, BROWSE}:
        with inspector.context(commit, epoch.base, everywhere=True) as ctx:
            found = inspector.gates(ctx, only=gates)
    commands = [failure for failure in failures if failure.source == CRITERION]
    failing = [
        failure
        for failure in commands
        if not run_criterion(inspector.work.gate_environment, commit, failure.subject).ok
    ]
    walks = [failure for failure in failures if failure.source == BROWSE]
    steps = walks_in_force(inspector.work, inspector.tree)
    failing += [failure for failure in walks if not passes(inspector.work, steps[failure.subject], commit)]
    return {failure.key for failure in (*found.failures, *failing)}


def _involved(inspector: Inspector, failure: Failure) -> list[str]:
    tree = inspector.tree
    task_ids = [attempt.task for attempt in inspector.attempts]
    if failure.source == BROWSE:  # It goes through the whole app.
        return task_ids
    if failure.source == CRITERION:
        requirements = [requirement for requirement in tree if failure.subject in requirement.commands]
        return [
            task for task in task_ids if any(requirement in requirements for requirement in tree.lineage(tree[task]))
        ]
    return [attempt.task for attempt in inspector.attempts if {failure.path, *failure.related} & set(attempt.changed)]


def spare_victims(attempts: list[Attempt], failures: list[Failure]) -> None:
    """A test that runs code which fails its own author's tests says nothing about the test's author."""

    def other_authors(failure: Failure) -> list[str]:
        return [a.task for a in attempts if a.task not in failure.blamed and set(failure.related) & set(a.changed)]

    guilty = {task for failure in failures if not other_authors(failure) for task in failure.blamed}
    for failure in failures:
        failure.blamed = [task for task in other_authors(failure) if task in guilty] or failure.blamed
