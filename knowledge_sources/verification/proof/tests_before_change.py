"""Shows that the test agent's tests fail without the change, and which parts of the contracts they name."""

from dataclasses import dataclass

from blackboard.model.contracts import Contract
from blackboard.model.run import Attempt
from gates.core.result import Skipped, Stopped
from harness.git.store import MergeConflict
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work


@dataclass(frozen=True)
class ResultsBeforeChange:
    failing: list[str]
    passing: list[str]
    tested: list[str]  # the contracts' endpoints and symbols that the tests name
    untested: list[str]

    def __str__(self) -> str:
        return render("trial", trial=self)


def try_before_the_change(work: Work, attempt: Attempt, tree: str) -> ResultsBeforeChange:
    """Run the attempt's new tests on the run's base, where no task's work is present."""
    store = work.transport.store
    base = work.run.base
    commit = store.commit(tree, attempt.base, "Trial")
    try:
        commit = store.pick(base, attempt.base, commit, "Trial")
    except MergeConflict:  # it extends test files that an earlier epoch wrote
        base = attempt.base
    outcomes: dict[str, str] = {}
    with work.gate_environment.context(commit, base) as ctx:
        for project in ctx.touched:
            try:
                cases = ctx.head.tests(project).cases
                old = ctx.base_tests(project).cases
            except (Skipped, Stopped):  # the test gate reports that
                continue
            outcomes |= {
                id: case.outcome for id, case in cases.items() if id not in old or old[id].outcome != case.outcome
            }
        written = b"\n".join(ctx.head.read(path) or b"" for path in ctx.written).decode(errors="replace")
    items = {name: mark in written for contract in work.board.all(Contract) for name, mark in _items(contract).items()}
    return ResultsBeforeChange(
        failing=[id for id, outcome in outcomes.items() if outcome == "failed"],
        passing=[id for id, outcome in outcomes.items() if outcome == "passed"],
        tested=[name for name, found in items.items() if found],
        untested=[name for name, found in items.items() if not found],
    )


def _items(contract: Contract) -> dict[str, str]:
    """Each endpoint and symbol, with the text that a test of it must hold."""
    endpoints, symbols = (contract.interface.get(section) or [] for section in ("endpoints", "symbols"))
    paths = {f"{each.get('method')} {each.get('path')}": str(each.get("path")).partition("{")[0] for each in endpoints}
    names = [f"? {each.get('name') or each.get('signature')}".partition("(")[0].split()[-1] for each in symbols]
    return paths | {name: name for name in names}
