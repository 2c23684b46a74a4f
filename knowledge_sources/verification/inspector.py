"""Runs the gates and the runnable criteria on a tree, and says what each failure means for the run."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Failure, GateReport, Inspection
from gates.checks.integrity.outline import outline
from gates.core.context import GateContext, names_test
from gates.core.result import SETUP, Finding, GateResult, Stopped
from gates.pipeline import run_gates
from gates.suites.reach import select_tests
from knowledge_sources.app.walk_check import WalkCheck
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.acceptance import AcceptanceCheck, in_force, run_criteria, with_critics_advice
from knowledge_sources.verification.baseline import wait_for_base_tests
from knowledge_sources.verification.owed import CONTRACTS, NEED_OTHERS, Debts
from knowledge_sources.verification.proof.equivalent_mutants import is_equivalent

_UNSERVED = ("unserved_call", "wrong_method", "unmounted_router")


class Inspector:
    def __init__(self, work: Work, attempts: list[Attempt]) -> None:
        """`attempts` are those in the tree, beyond what is committed."""
        self.work = work
        self.attempts = attempts
        self.tree = work.board.tree()
        self.contracts = work.board.all(Contract)
        self.debts = Debts(self.tree, work.policy, self.contracts, attempts)
        self.landed = self.tree.complete_with(attempt.task for attempt in attempts)

    def alone(self) -> Inspection:
        """The gates on one attempt, before the merge."""
        (attempt,) = self.attempts
        advised = NEED_OTHERS if self.debts.only_advised(attempt) else ()
        with self.context_of(attempt) as ctx:
            return self.gates(ctx, advised=advised)

    @contextmanager
    def context_of(self, attempt: Attempt) -> Iterator[GateContext]:
        """The attempt before the merge. It gets the whole suite only if that result will serve for the merged tree."""
        # A failure that it owes from an earlier epoch may lie in a project that it has not touched.
        owes = any(failure.owed_by == attempt.task for failure in self.work.run.owed)
        last = self.work.board.find(Attempt, f"{attempt.task}-a{attempt.number - 1}")
        failed = [each.subject for each in last.inspection.blocking if each.source == "test_runner"] if last else []
        has_company = len(self.work.board.get(Epoch, str(attempt.epoch)).attempts) > 1
        with self.context(attempt.commit, attempt.base, everywhere=owes) as ctx:
            if not owes:
                named = [id for id in failed if id.partition("::")[0] in ctx.head.file_set]
                ctx.head.select = cache(partial(select_tests, ctx, failed_before=named, by_reach=has_company))
            yield ctx

    def merged(self, commit: str, base: str) -> Inspection:
        with self.context(commit, base, everywhere=True) as ctx:
            # Contracts first: a test that fails across both sides cannot say which side departed.
            inspection = self.gates(ctx, only=[CONTRACTS] if ctx.settings.contracts else [])
            if not inspection.blocking:
                inspection = self.gates(ctx)
        if not inspection.blocking:
            # A requirement that the plan gave as DONE is no fault of this epoch. CHECK judges it.
            due = [each for each in self.landed if any(task.attempts for task in self.tree.tasks_under(each))]
            self.criteria(inspection, commit, due)
        return inspection

    @contextmanager
    def context(
        self, commit: str, base: str, everywhere: bool, tasks: list[Requirement] | None = None
    ) -> Iterator[GateContext]:
        """Open a commit beside its base. The `changes_tests` of `tasks` apply; by default those of the attempts."""
        self.work.transport.obtain(commit, base)
        tasks = tasks or [self.tree[attempt.task] for attempt in self.attempts] or self.tree.tasks
        listed = {test for task in tasks for each in self.tree.lineage(task) for test in each.changes_tests}
        calls_models = self.work.settings.model and not self.work.settings.preset
        with self.work.gate_environment.context(
            commit,
            base,
            first=self.work.run.base,
            task_id=",".join(attempt.task for attempt in self.attempts),
            changes_tests=sorted(listed),
            contracts=[each.terms(before=each if each.saved else None) for each in self.contracts],
            test_everywhere=everywhere,
            proving=self.work.settings.qa_gates.test_runner,
            judge=partial(is_equivalent, self.work) if calls_models else None,
        ) as ctx:
            if ctx.base and base == self.work.run.base:
                ctx.base.wait_for_suite = partial(wait_for_base_tests, self.work)
            yield ctx

    def commands_for(self, task: Requirement) -> list[str]:
        """The runnable criteria of the task and its ancestors, with the critic's replacements."""
        requirements = list(self.tree) if task.merges else self.tree.lineage(task)  # A merge holds the whole branch.
        commands = (in_force(self.work, each, command) for each in requirements for command in each.commands)
        return [command for command in commands if command]

    def gates(self, ctx: GateContext, advised: Collection[str] = (), only: Collection[str] | None = None) -> Inspection:
        inspection = Inspection()

        def stops(result: GateResult) -> bool:
            if unfixable := [finding.message for finding in result.findings if finding.subject == SETUP]:
                raise UsageError(f"The gate {result.name} cannot run: {unfixable[0]} Fix that, then `maestro resume`.")
            failures = list(self._failures(ctx, result))
            for failure in failures:
                # With no contract between them, a task beside it may be adding the route that it calls.
                early = not ctx.test_everywhere and self.debts.pending and failure.subject.startswith(_UNSERVED)
                failure.advice = bool(result.name in advised or early) and result.status != "error"
            inspection.failures += failures
            return only is None and bool(inspection.blocking)

        inspection.gates = [GateReport(**result.model_dump(mode="json")) for result in run_gates(ctx, only, stops)]
        _stop_for_a_slow_base(ctx)
        return inspection

    def criteria(self, inspection: Inspection, commit: str, requirements: list[Requirement]) -> None:
        """Add the outcome of these requirements' runnable criteria."""
        tests = (gate for gate in inspection.gates if gate.name == "test_runner")
        old = [Failure(source=gate.name, **finding.model_dump()) for gate in tests for finding in gate.known]
        owed = [(failure.path, failure.owed_by) for failure in inspection.failures]
        owed += [(failure.path, self.debts.debtor(failure)) for failure in old]
        outcome_of = run_criteria(self.work, commit, requirements)
        for requirement in requirements:
            for command in requirement.commands:
                check = AcceptanceCheck(self.work, requirement, command, outcome_of)
                evidence, failure = check.judge(old)
                # A command that runs the whole suite also runs the tests that another task owes.
                debtor = next((task for path, task in owed if task and failure and path in failure.related), "")
                if failure and not debtor and check.is_found_wrong(failure, self._author_of(requirement)):
                    evidence, failure = check.judge(old)
                inspection.evidence.append(evidence)
                if failure:
                    failure = with_critics_advice(self.work, requirement, failure)
                    inspection.failures.append(failure.model_copy(update={"owed_by": debtor}))
            for criterion in requirement.walk_throughs:
                WalkCheck(self.work, self.debts, requirement, criterion).judge(
                    inspection, commit, self._author_of(requirement)
                )

    def _author_of(self, requirement: Requirement) -> Attempt | None:
        tasks = {task.id for task in self.tree.tasks_under(requirement)}
        landed = [each for each in self.work.board.all(Attempt) if each.status is AttemptStatus.COMMITTED]
        return next((each for each in reversed([*landed, *self.attempts]) if each.task in tasks), None)

    def _failures(self, ctx: GateContext, result: GateResult) -> Iterator[Failure]:
        findings = list(result.findings) if result.blocks else []
        if result.blocks and not findings:
            findings.append(Finding(message=result.details or result.status))
        debts = {failure.key: failure.owed_by for failure in self.work.run.owed}
        pending = {task.id for task in self.debts.pending}
        for finding in [*findings, *result.known]:
            failure = Failure(source=result.name, **finding.model_dump(exclude={"agent"}))
            # Failing on the base is no excuse for what an earlier epoch broke, or for what the user asked for.
            if finding in result.known and failure.key not in debts and not self._must_pass(ctx, failure):
                continue
            earlier = debts.get(failure.key, "")
            failure.owed_by = earlier if earlier in pending else self.debts.debtor(failure, finding.agent)
            if result.name == CONTRACTS and not failure.owed_by:
                departed = self.debts.authors(failure) or [
                    each for each in self.attempts if each.agent == finding.agent
                ]
                failure.blamed = [attempt.task for attempt in departed]
            yield failure

    def _must_pass(self, ctx: GateContext, failure: Failure) -> bool:
        """Whether the plan's `must_pass` names this test, for a requirement that is complete with this tree."""
        if failure.source != "test_runner":
            return False
        wanted = [name for requirement in self.landed for name in requirement.must_pass]
        tests = [failure.subject]
        if failure.subject == failure.path:  # The file did not load, so each test in it has failed.
            tests += [f"{failure.path}::{name}" for name in outline(failure.path, ctx.head.read(failure.path))]
        return any(names_test(wanted, failure.path, test) for test in tests)


def _stop_for_a_slow_base(ctx: GateContext) -> None:
    """Stop the run if the tests outlast their limit without the change too.

    That is no agent's fault, and a retry would only cost money.
    """
    for project in filter(ctx.head.tests_were_stopped, ctx.head.projects):
        try:
            ctx.base_tests(project)
        except Stopped as cause:
            raise UsageError(
                f"The tests of {project} do not finish, with the change or without: {str(cause).splitlines()[0]} "
                "Give them longer: `maestro config set qa_gates.timeouts.test_runner 3600`, then `maestro resume`."
            ) from cause
