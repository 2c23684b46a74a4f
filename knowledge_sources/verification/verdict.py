"""CHECK: the four conditions of DONE, judged on a clean checkout of the final commit against the run's base."""

from collections.abc import Iterator

from blackboard.model.contracts import ContractStatus
from blackboard.model.run import Attempt, AttemptStatus, Evidence, Failure, Verdict
from gates.checks.integrity import lost_tests
from gates.core.context import GateContext
from gates.core.projects import Project, owners
from gates.core.result import Skipped, Stopped
from gates.core.test_results import TestRun
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import REVIEWER
from knowledge_sources.verification.criteria import projects_named
from knowledge_sources.verification.inspector import Inspector
from knowledge_sources.verification.owed import CONTRACTS
from knowledge_sources.verification.proof import proof_of
from knowledge_sources.verification.turns import prose_evidence

_PROSE = (".md", ".rst", ".adoc")


def judge_run(work: Work) -> Verdict:
    inspector = Inspector(work, [])
    with inspector.context(work.run.head, work.run.base, everywhere=True) as ctx:
        return _Judge(inspector, ctx).verdict()


class _Judge:
    def __init__(self, inspector: Inspector, ctx: GateContext) -> None:
        self.inspector = inspector
        self.ctx = ctx
        self.work = inspector.work
        self.run = self.work.run
        self.tree = inspector.tree
        # What an earlier epoch left owed is judged afresh here, and now nobody is left to owe it.
        self.result = Verdict(id=self.work.job.subject, commit=self.run.head, inspection=inspector.gates(ctx))
        self.tests = (
            {project: self._tests(project) for project in ctx.head.projects} if ctx.settings.test_runner else {}
        )

    def verdict(self) -> Verdict:
        inspection = self.result.inspection
        self.inspector.criteria(inspection, self.run.head, list(self.tree))
        unmet = [*self._all_criteria_hold(), *self._change_is_proven()]
        if self.ctx.settings.test_runner:
            unmet += [*self._each_project_is_tested(), *self._no_test_is_lost()]
        else:
            self.result.caveats.append("The test gate is off: nothing shows that the change works or broke no test.")
        inspection.failures += [Failure(source="check", subject=text, message=text) for text in unmet]
        skipped = [gate for gate in inspection.gates if gate.status == "skipped"]
        self.result.caveats += [f"{gate.name} was skipped ({gate.details})." for gate in skipped]
        for gate in inspection.gates:
            if gate.name == CONTRACTS:
                self.result.caveats += [f"Not checked against its contract: {part}." for part in gate.unchecked]
            else:
                self.result.caveats += [f"{gate.name} was skipped in part ({part})." for part in gate.unchecked]
        if not self.work.sandbox.confines:
            self.result.caveats.append("Commands ran with no sandbox.")
        return self.result

    def _all_criteria_hold(self) -> Iterator[str]:
        judged = prose_evidence(self.work.board)
        reviewed = self.work.settings.agent(REVIEWER).enabled
        for requirement in self.tree:
            for text in (criterion.text for criterion in requirement.acceptance_criteria if criterion.text):
                evidence = judged.get((requirement.id, text)) or Evidence(node=requirement.id, criterion=text, met=None)
                self.result.inspection.evidence.append(evidence)
                if not reviewed:
                    self.result.caveats.append(f"Not judged, as the reviewer is off: {requirement.id}: {text}")
                elif not evidence.met:
                    yield f"{requirement.id}: the reviewer has not found this met: {text}"
        for contract in self.inspector.contracts:
            if contract.status is ContractStatus.BROKEN:
                yield f"The contract {contract.name} is BROKEN: its owner and consumers do not agree."

    def _change_is_proven(self) -> Iterator[str]:
        if not self.ctx.changed:
            yield "Nothing changed."
            return
        commands = [command for requirement in self.tree for command in requirement.commands]
        self.result.proof = proof_of(self.work, self.ctx, self.tests, commands)
        failing = {id: run.cases[id] for run in self.tests.values() for id in run.having("failed")}
        self.result.caveats += [f"{id} failed on the base, and still fails." for id in failing]
        refactor = all(task.keeps_behaviour for task in self.tree.tasks)
        if refactor and not self.run.user_planned:  # a model's word does not excuse failing tests of the changed code
            refactor = not any({case.path, *case.related} & set(self.ctx.changed) for case in failing.values())
        self.result.vouched = bool(self.result.proof) or refactor or not self.ctx.settings.test_runner
        if not self.result.vouched:
            still = f" Still failing: {', '.join(list(failing)[:10])}." if failing else ""
            yield f"No test notices the change: none passes now that failed or was absent on the base.{still}"

    def _each_project_is_tested(self) -> Iterator[str]:
        committed = [each for each in self.work.board.all(Attempt) if each.status is AttemptStatus.COMMITTED]
        checked = {path for attempt in committed for path in self._checked_by_criteria(attempt)}
        groups: dict[tuple[Project, ...], list[str]] = {}
        for path in self.ctx.changed:
            projects = [] if path.endswith(_PROSE) else owners(self.ctx.head.projects, path)
            groups.setdefault(tuple(projects), []).append(path)
        passing = {project for project, run in self.tests.items() if run.having("passed")}
        for owning, paths in groups.items():
            # Prose, and files outside every project, are covered by any project's tests.
            if not (passing & set(owning or passing) or checked.intersection(paths) or (not owning and checked)):
                what = " or ".join(map(str, owning)) or "the repository"
                yield f"No test or runnable criterion passed for {what}, where {paths[0]} changed."

    def _checked_by_criteria(self, attempt: Attempt) -> Iterator[str]:
        """Whether they passed is not asked: one that fails blocks anyway."""
        head = self.ctx.head
        for command in (
            command for requirement in self.tree.lineage(self.tree[attempt.task]) for command in requirement.commands
        ):
            named = set(projects_named(head, command))
            yield from (path for path in attempt.changed if not named or named & set(owners(head.projects, path)))

    def _no_test_is_lost(self) -> Iterator[str]:
        assert self.ctx.base
        for project in self.ctx.base.projects:
            try:
                yield from (finding.message for finding in lost_tests(self.ctx, project))
            except Skipped as cause:
                self.result.caveats.append(f"{project}: {cause}")
            except Stopped as cause:
                yield str(cause)

    def _tests(self, project: Project) -> TestRun:
        try:
            return self.ctx.head.tests(project)
        except (Skipped, Stopped):  # the test gate has reported it
            return TestRun()
