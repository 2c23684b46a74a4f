"""The state machine's rules, on a real blackboard with no worker: each test plays the knowledge sources' part."""

import pytest

from blackboard.coordination import agenda
from blackboard.model.contracts import Contract, ContractStatus
from blackboard.model.proof import TaskProof
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Failure, GateReport, Inspection, State, Verdict
from controller.engine import epochs
from controller.engine.loop import advance
from controller.engine.phases import OFFER, PhaseContext
from harness.policy.settings import Policy
from knowledge_sources.settings import Settings

BROKEN = Failure(source="test_runner", message="test_a failed")


class Play:
    def __init__(self, board, settings):
        self.board = board
        self.context = PhaseContext(Settings(**settings), Policy())

        def start(tx):
            tx.put_all([Requirement(id=id, description=id, scope=[f"{id}.py"]) for id in "AB"])
            tx.run().prepared = tx.run().user_planned = True

        board.write(start)

    def advance(self):
        return self.board.write(lambda tx: advance(tx, self.context))

    def begin_epoch(self):
        assert self.advance() is State.ASSIGN
        for id in "AB":
            self.board.write(lambda tx, id=id: agenda.post(tx, OFFER | {"subject": id, "source": "backend_agent"}))
        return self.advance()

    def hand_in(self, id, status=AttemptStatus.PASSED, **found):
        def write(tx):
            attempt = tx.get(Attempt, id)
            attempt.status, attempt.commit, attempt.inspection = status, f"commit of {id}", Inspection(**found)
            tx.get(Requirement, attempt.task).status = Status.REVIEW

        self.board.write(write)

    def merge(self, *failures):
        assert self.advance() is State.VALID and self.advance() is None

        def write(tx):
            epoch = epochs.current_epoch(tx)
            epochs.record_merge(tx, "merged", epochs.awaiting_merge(tx, epoch))
            judges = ["contract_validator", "gatekeeper", "review_agent"]
            epoch.inspections = dict.fromkeys(judges, Inspection()) | {"gatekeeper": Inspection(failures=failures)}

        self.board.write(write)
        return self.advance()

    def task(self, id):
        return self.board.get(Requirement, id)

    def current(self):
        return self.board.get(Epoch, str(self.board.run().epoch)).attempts


@pytest.fixture
def play(board):
    def start(**settings):
        play = Play(board, settings)
        assert play.begin_epoch() is State.EXEC
        play.hand_in("A-a1")
        return play

    return start


@pytest.mark.parametrize(("failures", "end"), [([], State.DONE), ([BROKEN], State.FAIL)])
def test_work_lands_together_and_only_the_verdict_ends_the_run(play, failures, end):
    run = play()
    assert run.advance() is None
    run.hand_in("B-a1")
    assert (run.merge(), run.board.run().head) == (State.COMMIT, "b")
    assert (run.advance(), run.board.run().head, run.task("B").status) == (State.CHECK, "merged", Status.DONE)
    assert run.advance() is None
    verdict = Verdict(id=run.board.run().verdict_id, commit="merged", inspection=Inspection(failures=failures))
    run.board.write(lambda tx: tx.put(verdict))
    assert run.advance() is end


def test_a_rejected_attempt_goes_back_with_its_files_until_the_retries_are_spent(play):
    run = play(qa_retry_limit=1)
    run.hand_in("B-a1", AttemptStatus.REJECTED, failures=[BROKEN])
    assert run.advance() is None
    assert (run.board.get(Attempt, "B-a2").continues, run.task("B").feedback) == ("commit of B-a1", [str(BROKEN)])
    run.hand_in("B-a2", AttemptStatus.REJECTED, failures=[BROKEN])
    assert (run.merge(), run.task("B").status) == (State.COMMIT, Status.FAILED)


def test_a_rollback_keeps_the_unblamed_attempt_and_the_blamed_ones_files_but_no_contract_write(play):
    run = play()
    run.hand_in("B-a1")
    written = Contract(id="C", name="C", owner="backend_agent")
    run.board.write(lambda tx: tx.get(Attempt, "B-a1").published.append(written))
    assert run.merge(BROKEN.model_copy(update={"blamed": ["B"]})) is State.PLAN
    assert (run.board.run().head, run.board.all(Contract)) == ("b", [])
    run.begin_epoch()
    assert run.current() == {"A": "A-a1", "B": "B-a2"} and run.board.get(Attempt, "B-a2").continues == "commit of B-a1"


def test_the_run_fails_once_the_rollbacks_are_spent(play):
    run = play(max_retries=0)
    run.hand_in("B-a1")
    assert run.merge(BROKEN.model_copy(update={"blamed": ["B"]})) is State.FAIL
    assert "B [test_runner] test_a failed" in run.board.run().reason


def test_an_owed_failure_blocks_nothing_and_opens_its_task_again(play):
    run = play()
    run.hand_in("B-a1")
    assert run.merge(BROKEN.model_copy(update={"owed_by": "A"})) is State.COMMIT
    assert (run.advance(), run.task("A").status, run.advance()) == (State.CHECK, Status.PENDING, State.PLAN)


def test_a_diff_that_its_contract_sent_back_is_gated_again_once_the_contract_has_changed(board):
    contract = Contract(id="C", name="C", owner="backend_agent", status=ContractStatus.DRAFT)
    board.write(lambda tx: tx.put(contract))
    run = Play(board, {})
    run.begin_epoch()
    run.hand_in("A-a1")
    run.hand_in("B-a1")
    run.merge(Failure(source="contracts", message="GET /a is not served", blamed=["B"]))
    board.write(lambda tx: tx.get(Contract, "C").revise({"endpoints": []}, "Fixed", breaking=False))
    run.begin_epoch()
    assert run.current()["B"] == "B-a1" and board.get(Attempt, "B-a1").status is AttemptStatus.SUBMITTED


@pytest.mark.parametrize(("gates", "stands"), [([], True), ([GateReport(name="lint", status="failed")], False)])
def test_a_reminder_costs_no_retry_and_only_an_agents_own_failure_falls_back(play, gates, stands):
    run = play(qa_retry_limit=0)
    run.hand_in("B-a1", proofs=[TaskProof(task="B", standing="proved", reminder="No test depends on f")])
    assert (run.advance(), run.task("B").feedback, run.current()["B"]) == (None, ["No test depends on f"], "B-a2")
    run.hand_in("B-a2", AttemptStatus.REJECTED, failures=[BROKEN], gates=gates)
    run.merge()
    assert run.board.get(Epoch, "1").merged_tasks == (["A", "B"] if stands else ["A"])
