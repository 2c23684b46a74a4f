"""Runs the gates and the runnable criteria on a tree, and says what each failure means for the run."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager

from pydantic import BaseModel

from blackboard.contracts import Contract
from blackboard.errors import UsageError
from blackboard.requirements import Requirement
from blackboard.run import Attempt, Evidence, Failure, Inspection
from gates.checkout import cached
from gates.context import GateContext
from gates.pipeline import run_gates
from gates.projects import Project
from gates.result import Finding, GateResult, Stopped
from gates.toolchains.python import PYTHON
from knowledge_sources.judging.owed import CONTRACTS, NEED_OTHERS, Debts, named_in
from knowledge_sources.work import Work

CRITERION = "criterion"
_UNSERVED = ("unserved_call", "wrong_method")


class CommandOutcome(BaseModel):
    ok: bool
    ending: str
    output: str
    related: list[str]


class Inspector:
    def __init__(self, work: Work, attempts: list[Attempt]) -> None:
        """`attempts` are those in the tree, beyond what is committed."""
        self.work, self.attempts = work, attempts
        self.tree, self.contracts = work.board.tree(), work.board.all(Contract)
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
            due = [node for node in self.landed if any(leaf.attempts for leaf in self.tree.leaves_under(node))]
            self.criteria(inspection, commit, due)
        return inspection

    def context(self, commit: str, base: str, everywhere: bool) -> AbstractContextManager[GateContext]:
        self.work.exchange.obtain(commit, base)
        tasks = [self.tree[attempt.task] for attempt in self.attempts] or self.tree.leaves
        return self.work.bench.context(
            commit,
            base,
            task_id=",".join(attempt.task for attempt in self.attempts),
            changes_tests=sorted(
                {test for task in tasks for node in self.tree.lineage(task) for test in node.changes_tests}
            ),
            contracts=[each.terms(before=each if each.saved else None) for each in self.contracts],
            test_everywhere=everywhere,
        )

    def gates(self, ctx: GateContext, advised: Collection[str] = (), only: Collection[str] | None = None) -> Inspection:
        inspection = Inspection()

        def stops(result: GateResult) -> bool:
            failures = list(self._failures(result))
            for failure in failures:
                # With no contract between them, a task beside it may be adding the route that it calls.
                early = not ctx.test_everywhere and self.debts.pending and failure.subject.startswith(_UNSERVED)
                failure.advice = bool(result.name in advised or early) and result.status != "error"
            inspection.failures += failures
            return only is None and bool(inspection.blocking)

        inspection.gates = [result.model_dump(mode="json") for result in run_gates(ctx, only, stops)]
        _stop_for_a_slow_base(ctx)
        return inspection

    def criteria(self, inspection: Inspection, commit: str, nodes: list[Requirement]) -> None:
        """Add the outcome of these nodes' runnable criteria."""
        owed = [failure for failure in inspection.failures if failure.owed_by and failure.path]
        for node in nodes:
            for command in node.commands:
                ran = self.run_command(commit, command)
                inspection.evidence.append(Evidence(node=node.id, criterion=command, met=ran.ok, detail=ran.ending))
                if not ran.ok:
                    message = f"{node.id}: `{command}` ended with {ran.ending}:\n{ran.output}"
                    # A command that runs the whole suite also runs the tests that another task owes.
                    debtor = next((failure.owed_by for failure in owed if failure.path in ran.related), "")
                    failure = Failure(source=CRITERION, subject=command, message=message, related=ran.related)
                    inspection.failures.append(failure.model_copy(update={"owed_by": debtor}))

    def run_command(self, commit: str, command: str) -> CommandOutcome:
        """On a clean checkout, so that no command sees what another left behind."""
        bench = self.work.bench
        with bench.checkout(commit) as checkout:

            def run() -> CommandOutcome:
                site = checkout.site(Project(".", PYTHON), "test_runner")
                result = site.shell.run(command, timeout=site.timeout)
                related = sorted({path for path, _ in site.places(result.output)})
                return CommandOutcome(ok=result.ok, ending=result.ending, output=result.tail(), related=related)

            return cached(bench.cache, f"{CRITERION} {checkout.id} {command}", CommandOutcome, run)

    def _failures(self, result: GateResult) -> Iterator[Failure]:
        unexplained = [Finding(message=result.details or result.status)] * (result.blocks and not result.findings)
        debts = {failure.key: failure.owed_by for failure in self.work.run.owed}
        pending = {leaf.id for leaf in self.debts.pending}
        for finding in [*(result.findings if result.blocks else ()), *unexplained, *result.known]:
            failure = Failure(source=result.name, **finding.model_dump(exclude={"agent"}))
            # Failing on the base is no excuse for what an earlier epoch broke, or for what the user asked for.
            if finding in result.known and failure.key not in debts and not self._asked_for(failure):
                continue
            earlier = debts.get(failure.key, "")
            failure.owed_by = earlier if earlier in pending else self.debts.debtor(failure, finding.agent)
            if result.name == CONTRACTS and not failure.owed_by:
                departed = self.debts.authors(failure) or [
                    each for each in self.attempts if each.agent == finding.agent
                ]
                failure.blamed = [attempt.task for attempt in departed]
            yield failure

    def _asked_for(self, failure: Failure) -> bool:
        if failure.source != "test_runner" or self.debts.pending:
            return False
        texts = [node.description for node in self.tree] if self.work.run.user_planned else []
        return any(named_in(text, failure.subject) for text in (self.work.run.requirement, *texts))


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
