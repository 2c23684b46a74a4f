"""Runs that release 0.1.0 stored. Users have such files, so they are never made again. The model is scripted."""

from pathlib import Path

import pytest

from blackboard.model.requirements import Status
from blackboard.model.run import Attempt, Run
from blackboard.store.rights import Rights
from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, RIGHT


@pytest.fixture
def imported(maestro, project, monkeypatch):
    def load(name, files):
        for who in ("AUTHOR", "COMMITTER"):  # This gives the very commit that the run started from.
            monkeypatch.setenv(f"GIT_{who}_DATE", "2026-01-01T00:00:00Z")
        project.commit(files)
        ran = maestro("import", Path(__file__).with_name("stored") / name, "--repo", project.root)
        assert ran.code == 0, ran

    return load


def test_a_run_that_waits_after_its_first_epoch_opens_whole_and_goes_on(maestro, project, imported):
    imported("format-1.zip", {"README": "x"})
    with maestro.board() as board:
        assert [task.status for task in board.tree().tasks] == [Status.DONE, Status.PENDING]
        assert {"contract", "memory", "attempt", "epoch"} <= {kind.kind for kind in board.kinds() if board.all(kind)}
        assert board.events()[0].action_type == "RUN_START"
    resumed = maestro("resume", "--json")
    assert resumed.code == 0, resumed
    assert project.git("ls-tree", "--name-only", resumed.json["branch"]).split() == ["README", "one.txt", "two.txt"]


def test_a_run_that_was_killed_in_mid_attempt_resumes_to_done(maestro, project, scripted, imported):
    """T1 had passed its gates. T2's agent had run a command and written calc.py, and was waiting for its model."""
    imported("format-1-mid-attempt.zip", CALC)
    review = call("submit_review", criteria=[{"reason": "calc.py:6", "met": True}], approve=True)
    model = scripted({"Your task: T2": [FINISH], "": [review]})
    with maestro.board() as board:
        board.write(lambda tx: tx.run().settings.update(api_base=model.url))
    resumed = maestro("resume", "--json")
    assert (resumed.code, resumed.attempts) == (0, {"T1": 1, "T2": 1}), resumed
    assert project.on(resumed.json["branch"], "calc.py") == RIGHT
    assert [message["role"] for message in model.requests[0]["messages"]].count("tool") == 2
    assert len(model.requests) == 2


def test_reading_an_entity_of_format_1_writes_nothing_and_needs_no_right(board):
    board.redis.hdel(board.key("run"), "delivery_error")
    board.rights = Rights(("run prepared",))
    board.write(lambda tx: setattr(tx.run(), "prepared", True))
    assert board.run().prepared and not board.redis.hexists(board.key("run"), "delivery_error")


def test_facts_that_format_1_kept_as_sentences_become_fields():
    def as_format_1(entity, new_field):
        return type(entity).decode({name: value for name, value in entity.encode().items() if name != new_field})

    cause = "\nThe branch could not be updated: it is checked out."
    run = Run(id="r", requirement="x", repo="/r", base="b", head="b", reason=f"Done.{cause}")
    assert as_format_1(run, "delivery_error").delivery_error == cause
    blocked = "its tokens are spent, and a person granted no more."
    attempt = Attempt(id="a", task="T1", number=1, agent="x", epoch=1, base="b", blocked=blocked)
    assert as_format_1(attempt, "budget_refused").budget_refused
