"""Each task is proved, or no test could have told. Says which holds, and sends back the task of which neither does."""

import time
from contextlib import AbstractContextManager
from functools import cached_property

from blackboard.model.jobs import Decision
from blackboard.model.proof import TaskProof
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, AttemptStatus, Epoch, EpochOutcome, Failure, GateReport, Inspection
from gates.checks.proof.gate import PROOF
from gates.checks.proof.prover import Standing
from gates.core.context import GateContext
from gates.core.result import counted
from knowledge_sources.app.walks import BROWSE, proving_walks
from knowledge_sources.context.diffs import within
from knowledge_sources.prompting import render
from knowledge_sources.settings import CRITIC, GATEKEEPER, REVIEWER
from knowledge_sources.verification.criteria import run_criterion
from knowledge_sources.verification.inspector import Inspector
from knowledge_sources.verification.proof.expectations import judge_expectations
from knowledge_sources.verification.proof.one_task import prove_task, writes_tests
from knowledge_sources.verification.rulings.disputes import THE_PLAN, charged_to, decide, review_follows
from knowledge_sources.verification.rulings.questions import PERSON, Dispute, Topic, has_critic

_DIFF_CHARACTERS = 20_000
_STANDS = (Standing.PROVED, Standing.EXEMPT)


class ProofJudge:
    """Judges proof and changed expectations, and adds its findings to an inspection whose gates have passed."""

    def __init__(self, inspector: Inspector, inspection: Inspection) -> None:
        self._inspector = inspector
        self._inspection = inspection
        self._work = inspector.work
        self._tree = inspector.tree
        self._began = time.monotonic()

    def judge_attempt(self) -> None:
        """Judge one attempt before the merge, so that its author hears early."""
        (attempt,) = self._inspector.attempts
        task = self._tree[attempt.task]
        with self._inspector.context_of(attempt) as ctx:
            judge_expectations(
                self._work, ctx, [attempt.model_copy(update={"inspection": Inspection()})], self._inspection
            )
            if not self._inspection.blocking:
                if len(self._attempts_of(task)) == 1:
                    proof = self._prove(ctx, task)
                else:
                    with self._since_the_start(attempt.commit) as whole:
                        proof = self._prove(whole, task)
                awaits_walks = self._awaits_walks(proof)
                proof.provisional = awaits_walks or self._may_yet_change(proof, attempt)
                proof.reminder = "" if task.reminded or awaits_walks else self._reminder(proof, task)
                self._inspection.proofs.append(proof)
                if not proof.provisional and not proof.reminder:
                    self._settle(proof, task)
        self._report()

    def judge_tree(self, commit: str) -> None:
        """A merged tree, or the final one: all the work that it holds, against the run's base."""
        owes_a_walk = any(failure.source == BROWSE and failure.owed_by for failure in self._inspection.failures)
        with self._since_the_start(commit) as ctx:
            if self._held:
                judge_expectations(self._work, ctx, self._held, self._inspection)
            for task in self._tree.tasks:
                if not self._attempts_of(task):
                    continue
                proof = self._recorded(task)
                if not proof or (proof.provisional and not self._inspector.debts.pending and not owes_a_walk):
                    proof = self._prove(ctx, task)
                self._inspection.proofs.append(proof)
                if not proof.provisional:
                    self._settle(proof, task)
        self._report()

    @cached_property
    def _held(self) -> list[Attempt]:
        """The attempts whose work is in the tree, in the order in which they were merged."""
        committed = [each for each in self._work.board.all(Attempt) if each.status is AttemptStatus.COMMITTED]
        return sorted(committed, key=lambda attempt: attempt.epoch) + self._inspector.attempts

    def _attempts_of(self, task: Requirement) -> list[Attempt]:
        return [attempt for attempt in self._held if attempt.task == task.id]

    def _since_the_start(self, commit: str) -> AbstractContextManager[GateContext]:
        return self._inspector.context(commit, self._work.run.base, everywhere=True, tasks=self._tree.tasks)

    def _prove(self, ctx: GateContext, task: Requirement) -> TaskProof:
        walks = proving_walks(self._work, self._tree, self._inspection)
        return prove_task(self._work, ctx, task, self._attempts_of(task), self._inspector.commands_for(task), walks)

    def _awaits_walks(self, proof: TaskProof) -> bool:
        """Whether a walk-through, which is played on the merged tree, may prove what the tests leave open."""
        is_open = proof.standing != Standing.ONLY_TESTS and bool(proof.unproven or proof.untested_functions)
        return is_open and any(requirement.walk_throughs for requirement in self._tree)

    def _recorded(self, task: Requirement) -> TaskProof | None:
        """The latest finding on the task's latest attempt. A run stored in format 1 has none."""
        attempt = self._attempts_of(task)[-1]
        epochs = [
            each
            for each in self._work.board.all(Epoch)
            if each.outcome is EpochOutcome.COMMITTED and int(each.id) >= attempt.epoch
        ]
        inspections = [attempt.inspection, *(each.inspections.get(GATEKEEPER, Inspection()) for each in epochs)]
        found = [proof for inspection in inspections for proof in inspection.proofs if proof.task == task.id]
        return found[-1].model_copy(update={"reminder": ""}) if found else None

    def _may_yet_change(self, proof: TaskProof, attempt: Attempt) -> bool:
        """Whether the finding must wait for the merged tree."""
        pending = self._inspector.debts.pending
        if proof.standing in _STANDS:
            return bool(proof.untested_functions or proof.unproven) and any(map(writes_tests, pending))
        if proof.standing == Standing.UNCHANGED and not proof.offers_tests:
            return False
        if pending or any(failure.advice and failure.source != "harness" for failure in self._inspection.failures):
            return True
        # A criterion that fails says more than a missing proof does, and criteria are judged on the merged tree.
        commands = self._inspector.commands_for(self._tree[attempt.task])
        return any(not run_criterion(self._work.gate_environment, attempt.commit, command).ok for command in commands)

    def _reminder(self, proof: TaskProof, task: Requirement) -> str:
        """The advice that an author gets once: functions that no test depends on, and new tests that prove nothing."""
        if task.keeps_behaviour or any(map(writes_tests, self._inspector.debts.pending)):
            return ""
        unproved = proof.standing == Standing.UNPROVED
        if unproved and proof.provisional and self._inspector.debts.only_advised(self._attempts_of(task)[-1]):
            return ""  # Its tests cannot be expected to pass before the merge.
        if (
            unproved
            and not proof.provisional
            and not review_follows(self._work)
            and not has_critic(self._work.settings)
        ):
            return ""  # It is sent back in any case.
        if proof.untested_functions or (unproved and proof.offers_tests and not proof.provisional):
            return render("untested", proof=proof)
        return ""

    def _settle(self, proof: TaskProof, task: Requirement) -> None:
        if proof.standing in _STANDS:
            return
        changes_something = proof.standing != Standing.UNCHANGED or proof.offers_tests
        if task.merges:
            proof.allowed_by = "the update"
            proof.reason = "The branch's own tasks were judged before the merge."
            return
        if task.keeps_behaviour and self._work.run.is_users(task) and changes_something:
            proof.allowed_by = THE_PLAN
            return
        if proof.standing == Standing.ONLY_TESTS and not task.keeps_behaviour:
            self._send_back(
                task,
                proof,
                "" if writes_tests(task) else "A task that is meant to add only tests needs `only_tests` in the plan.",
            )
            return
        dispute = decide(self._work, self._dispute(proof, task), _judges_of(proof, self._attempts_of(task)[-1]))
        if dispute.decision is Decision.APPROVED:
            proof.allowed_by = dispute.judge
            proof.reason = dispute.reason
        elif dispute.awaits_reviewer:
            self._inspection.disputes.append(dispute.id)
        elif dispute.decision is Decision.REJECTED:
            self._send_back(task, proof, f"The ruling is against it: {dispute.reason}")
        elif proof.offers_tests:
            self._send_back(task, proof, "Assert on what the new code returns or does.")
        elif proof.standing == Standing.UNCHANGED:
            self._send_back(task, proof, "Do the task, or give up. If nothing is needed, explain that when you finish.")
        else:
            self._send_back(task, proof, "Add a test that does. If none could tell, explain that when you finish.")

    def _dispute(self, proof: TaskProof, task: Requirement) -> Dispute:
        attempts = self._attempts_of(task)
        store = self._work.transport.obtain(*(commit for each in attempts for commit in (each.base, each.commit)))
        patch = "\n".join(store.diff(each.base, each.commit) for each in attempts)
        diff, unshown = within(patch, _DIFF_CHARACTERS)
        if proof.standing == Standing.UNCHANGED:
            topic = Topic.UNCHANGED
            question = f"{task.id} changed no code. Was none needed?"
        else:
            topic = Topic.UNPROVEN
            question = f"{task.id} has no proof. {proof.why} Is it a change that no test could have told?"
        return Dispute(
            id=Dispute.id_of(topic, [task.id, task.description, patch]),
            topic=topic,
            task=task.id,
            attempt=attempts[-1].id,
            question=question,
            detail=render("unproven", task=task, proof=proof, summary=attempts[-1].explanation or attempts[-1].summary),
            diff=diff + "".join(f"\nToo long to show: {path}" for path in unshown),
        )

    def _send_back(self, task: Requirement, proof: TaskProof, advice: str) -> None:
        lines = [proof.why]
        if proof.untested_functions:
            lines.append(f"No test depends on {', '.join(proof.untested_functions)}.")
        tests = (gate for gate in self._inspection.gates if gate.name == "test_runner")
        if failing := [finding.subject for gate in tests for finding in gate.known]:
            lines.append(f"Still failing, as on the base: {', '.join(failing[:10])}.")
        failure = Failure(source=PROOF, subject=task.id, message=" ".join([*lines, advice]).strip())
        self._inspection.failures.append(charged_to(self._work, failure, self._attempts_of(task)[-1]))

    def _report(self) -> None:
        inspection = self._inspection
        tests = {test for proof in inspection.proofs for test in proof.proof}
        files = {path for proof in inspection.proofs for path in proof.unproven}
        counts = [f"proved by {counted(len(tests), 'test')}", f"{counted(len(files), 'file')} unproven"]
        details = ", ".join([*counts, counted(len(inspection.expectations), "changed expectation")])
        failed = any(failure.source == PROOF for failure in inspection.failures)
        status = "failed" if failed else "passed"
        seconds = round(time.monotonic() - self._began, 1)
        inspection.gates.append(GateReport(name=PROOF, status=status, details=details, seconds=seconds))


def _judges_of(proof: TaskProof, attempt: Attempt) -> tuple[str, ...]:
    judges: tuple[str, ...] = (REVIEWER,) if proof.standing == Standing.UNCHANGED else (REVIEWER, CRITIC)
    # A person is kept waiting only for a claim that the author has made, and not for tests that prove nothing.
    return (*judges, PERSON) if attempt.explanation and not proof.offers_tests else judges
