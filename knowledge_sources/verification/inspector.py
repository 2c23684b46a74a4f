"""Runs the gates and the runnable criteria on a tree, and says what each failure means for the run."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from functools import partial

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, Evidence, Failure, GateReport, Inspection
from gates.checks.integrity.outline import outline
from gates.core.context import GateContext
from gates.core.result import Finding, GateResult, Stopped
from gates.pipeline import run_gates
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.criteria import CRITERION, run_criterion
from knowledge_sources.verification.equivalent_mutants import is_equivalent
from knowledge_sources.verification.owed import CONTRACTS, NEED_OTHERS, Debts, named_in

_UNSERVED = ("unserved_call", "wrong_method")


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
        """One attempt, before the merge."""
        (attempt,) = self.attempts
        advised = NEED_OTHERS if self.debts.only_advised(attempt) else ()
        owes = any(failure.owed_by == attempt.task for failure in self.work.run.owed)  # perhaps in an untouched project
        with self.context(attempt.commit, attempt.base, everywhere=owes) as ctx:
            return self.gates(ctx, advised=advised)

    def merged(self, commit: str, base: str) -> Inspection:
        with self.context(commit, base, everywhere=True) as ctx:
            # Contracts first: a test that fails across both sides cannot say which side departed.
            inspection = self.gates(ctx, only=[CONTRACTS] * ctx.settings.contracts)
            if not inspection.blocking:
                inspection = self.gates(ctx)
        if not inspection.blocking:
            # A node that was loaded as DONE is no fault of this epoch. CHECK judges it.
            due = [
                requirement
                for requirement in self.landed
                if any(task.attempts for task in self.tree.tasks_under(requirement))
            ]
            self.criteria(inspection, commit, due)
        return inspection

    def context(self, commit: str, base: str, everywhere: bool) -> AbstractContextManager[GateContext]:
        self.work.transport.obtain(commit, base)
        tasks = [self.tree[attempt.task] for attempt in self.attempts] or self.tree.tasks
        return self.work.gate_environment.context(
            commit,
            base,
            first=self.work.run.base,
            task_id=",".join(attempt.task for attempt in self.attempts),
            changes_tests=sorted(
                {
                    test
                    for task in tasks
                    for requirement in self.tree.lineage(task)
                    for test in requirement.changes_tests
                }
            ),
            contracts=[each.terms(before=each if each.saved else None) for each in self.contracts],
            test_everywhere=everywhere,
            judge=partial(is_equivalent, self.work) if self.work.settings.model else None,
        )

    def gates(self, ctx: GateContext, advised: Collection[str] = (), only: Collection[str] | None = None) -> Inspection:
        inspection = Inspection()

        def stops(result: GateResult) -> bool:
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
        """Add the outcome of these nodes' runnable criteria."""
        old = (Failure(source=gate.name, **finding.model_dump()) for gate in inspection.gates for finding in gate.known)
        owed = [(failure.path, failure.owed_by) for failure in inspection.failures]
        owed += [(failure.path, self.debts.debtor(failure)) for failure in old if failure.source == "test_runner"]
        for requirement in requirements:
            for command in requirement.commands:
                ran = run_criterion(self.work.gate_environment, commit, command)
                inspection.evidence.append(
                    Evidence(node=requirement.id, criterion=command, met=ran.ok, detail=ran.ending)
                )
                if not ran.ok:
                    message = f"{requirement.id}: `{command}` ended with {ran.ending}:\n{ran.output}"
                    # A command that runs the whole suite also runs the tests that another task owes.
                    debtor = next((task for path, task in owed if task and path in ran.related), "")
                    failure = Failure(source=CRITERION, subject=command, message=message, related=ran.related)
                    inspection.failures.append(failure.model_copy(update={"owed_by": debtor}))

    def _failures(self, ctx: GateContext, result: GateResult) -> Iterator[Failure]:
        unexplained = [Finding(message=result.details or result.status)] * (result.blocks and not result.findings)
        debts = {failure.key: failure.owed_by for failure in self.work.run.owed}
        pending = {task.id for task in self.debts.pending}
        for finding in [*(result.findings if result.blocks else ()), *unexplained, *result.known]:
            failure = Failure(source=result.name, **finding.model_dump(exclude={"agent"}))
            # Failing on the base is no excuse for what an earlier epoch broke, or for what the user asked for.
            if finding in result.known and failure.key not in debts and not self._asked_for(ctx, failure):
                continue
            earlier = debts.get(failure.key, "")
            failure.owed_by = earlier if earlier in pending else self.debts.debtor(failure, finding.agent)
            if result.name == CONTRACTS and not failure.owed_by:
                departed = self.debts.authors(failure) or [
                    each for each in self.attempts if each.agent == finding.agent
                ]
                failure.blamed = [attempt.task for attempt in departed]
            yield failure

    def _asked_for(self, ctx: GateContext, failure: Failure) -> bool:
        if failure.source != "test_runner" or self.debts.pending:
            return False
        texts = [requirement.description for requirement in self.tree] if self.work.run.user_planned else []
        tests = [failure.subject]
        path = failure.path
        if failure.subject == path:  # the file did not load, so each test in it has failed
            tests += [f"{path}::{name}" for name in outline(path, ctx.head.read(path))]
        return any(named_in(text, test) for text in (self.work.run.requirement, *texts) for test in tests)


def _stop_for_a_slow_base(ctx: GateContext) -> None:
    """Tests that outlast their limit without the change too are no agent's fault, and a retry would only cost money."""
    for project in filter(ctx.head.tests_were_stopped, ctx.head.projects):
        try:
            ctx.base_tests(project)
        except Stopped as cause:
            raise UsageError(
                f"The tests of {project} do not finish, with the change or without: {str(cause).splitlines()[0]} "
                "Give them longer, as with `maestro config set qa_gates.timeouts.test_runner 900`, and run again."
            ) from cause
