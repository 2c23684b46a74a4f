"""What the views say of a run's past, on the run in story.py and on generated ones."""

import random
import time

import pytest

from blackboard.model.contracts import ContractVersion
from blackboard.model.run import Attempt
from blackboard.store.board import Blackboard
from blackboard.store.snapshots import Snapshot
from controller.runs.rollback import rewind
from controller.views.diffs import changes
from controller.views.history.earlier_epoch import as_of
from controller.views.history.transcript import transcript
from controller.views.log_pages import backwards
from controller.views.report import as_markdown, report
from controller.views.run_overview import overview
from tests.kit import NO_TOOLS, task, writes


def by_id(rows, field):
    return {row["id"]: row[field] for row in rows}


def test_an_epoch_that_was_rolled_back_shows_as_it_ended(story):
    then = overview(story, 1)
    assert by_id(then["attempts"], "status") == {"A-a1": "KEPT", "B-a1": "BLAMED"}
    assert by_id(then["tasks"], "status") == {"A": "PENDING", "B": "FAILED", "C": "PENDING"}
    assert set(by_id(then["attempts"], "epoch").values()) == {1}
    assert by_id(then["attempts"], "inspection")["A-a1"]["gates"]
    assert not then["not_recorded"] and then["rollbacks"] == 1

    assert (
        0 < then["usage"]["cost_usd"] < overview(story, 2)["usage"]["cost_usd"] < overview(story)["usage"]["cost_usd"]
    )
    assert {"A", "B"} <= by_id(then["accounts"], "tokens").keys()

    passed, failed, later = then["criteria"]
    assert passed["status"] == "pending" and "passed in epoch 1, which was rolled back" in passed["evidence"]
    assert (failed["status"], later["evidence"]) == ("failed", "Nothing has judged it.")

    kept = by_id(overview(story)["attempts"], "earlier")["A-a1"]
    assert [(each["epoch"], each["status"]) for each in kept] == [(1, "KEPT"), (2, "KEPT")]


def test_blame_stays_with_the_task_that_fails_the_same_way_twice(story):
    second = overview(story, 2)
    assert [failure["blamed"] for failure in second["setback"]] == [["B"]]
    assert by_id(second["tasks"], "feedback")["A"] == []
    assert by_id(overview(story)["tasks"], "attempts") == {"A": 1, "B": 3, "C": 1}


def test_the_log_of_a_task_has_its_failures_with_the_assertion_first(story, cli):
    def problems(task):
        return [each["action_type"] for each in cli("log", "--task", task, "--problems", "--json")["events"]]

    assert problems("B") == ["VALIDATION", "ROLLBACK"] * 2
    assert (problems("A"), problems("C")) == (["ROLLBACK"] * 2, [])
    assert "exit code 1: assert 6 == 8" in cli("log", "--task", "B", "--problems")
    shown = cli("show", "B-a1")
    assert shown.index("assert 6 == 8") < shown.index("test session starts")


def test_each_version_of_a_contract_has_its_own_diff(story, cli):
    versions = by_id(overview(story)["contracts"], "versions")
    _, second, third = versions["C1"]
    assert second["breaking"] and "+  signature: def total(order)" in second["diff"] and "tax" not in second["diff"]
    assert not third["breaking"] and "+  signature: def tax()" in third["diff"] and "\n-" not in third["diff"]
    first, lost = versions["C2"]
    assert (first["rolled_back"], lost["rolled_back"]) == (False, True) and "+  signature: def twice" in lost["diff"]
    assert "Version 2 (breaking, rolled back):" in cli("show", "C2")
    assert "v2 (breaking, rolled back)" in as_markdown(report(story))


def test_a_transcript_has_the_nudges_where_the_model_saw_them(story):
    turns = transcript(story, "A-a1")
    nudges = [(turns[index - 1]["role"], turn["text"]) for index, turn in enumerate(turns) if turn["title"] == "Nudge"]
    assert nudges[0][0] == "said" and nudges[0][1].startswith("That reply called no tool")
    assert nudges[1][0] == "result" and nudges[1][1].startswith("You did this before")
    assert any(turn["title"] == "Tools" and "write_contract" in turn["text"] for turn in turns)


def test_a_rollback_by_hand_changes_neither_the_past_nor_the_time(story, monkeypatch):
    before = [overview(story, epoch) for epoch in (1, 2, 3, 4)]
    seconds = overview(story)["seconds"]
    tomorrow = time.time() + 86400
    monkeypatch.setattr("controller.engine.stop_and_reopen.time", type("Clock", (), {"time": lambda: tomorrow}))
    rewind(story, 0)

    now = overview(story)
    assert (now["rollbacks"], now["rewinds"]) == (2, 1) and now["seconds"] == pytest.approx(seconds, abs=0.2)
    assert [epoch["outcome"] for epoch in now["history"]] == ["ROLLED_BACK", "ROLLED_BACK", "UNDONE", "UNDONE"]
    assert "2 rollbacks, 1 rollback by hand" in as_markdown(report(story))
    assert [overview(story, epoch) for epoch in (1, 2, 3, 4)] == before


def test_what_an_earlier_release_did_not_record_is_said(story):
    def forget(tx):
        for entity in (*tx.all(ContractVersion), tx.get(Snapshot, "1-unlanded")):
            tx.remove(entity)
        tx.get(Attempt, "A-a1").earlier = []

    story.write(forget)
    then = overview(story, 1)
    assert then["not_recorded"] and by_id(then["attempts"], "status") == {"A-a1": "KEPT", "B-a1": "BLAMED"}
    assert "ROLLBACK" in [event.action_type for event in as_of(story, 1).latest_events(3)]
    _, second, third = by_id(overview(story)["contracts"], "versions")["C1"]
    assert (second["breaking"], second["diff"], third["since"]) == (True, "", 1)


def check_every_epoch(board, project, cli):
    """Compare each epoch's view with what `maestro log`, `maestro diff` and git say of that epoch."""
    log = cli("log", "--json")["events"]
    endings = [event for event in log if event["action_type"] in ("EPOCH_COMMIT", "ROLLBACK")]
    assert len(endings) == board.run().epoch
    head = board.run().base
    for number, ending in enumerate(endings, 1):
        view = overview(board, number)
        told = [event for event in log if event["ssot_version"] <= ending["ssot_version"]]
        assert [event.model_dump() for event in backwards(as_of(board, number))] == told[::-1]

        def logged(action_type, told=told):
            return [event for event in told if event["action_type"] == action_type]

        assert set(by_id(view["attempts"], "task")) == {event["target"] for event in logged("TASK_ASSIGN")}
        assert (view["rollbacks"], view["usage"]["calls"]) == (len(logged("ROLLBACK")), len(logged("MODEL_CALL")))
        done = {id for event in logged("EPOCH_COMMIT") for id in event["note"].split(", ")}
        assert {id for id, status in by_id(view["tasks"], "status").items() if status == "DONE"} == done
        gated = [span for span in view["spans"] if span["agent"] == "gatekeeper" and span["attempt"]]
        assert {span["job"]: span["outcome"] for span in gated} == {
            event["job"]: event["status"] for event in logged("GATE_RESULT")
        }
        assert all(span in overview(board)["spans"] for span in gated)

        changed = changes(board, number)
        assert changed == cli("diff", "--epoch", number, "--json") and changed["base"] == head
        landed = ending["action_type"] == "EPOCH_COMMIT"
        assert view["history"][-1]["outcome"] == ("COMMITTED" if landed else "ROLLED_BACK")
        merged = [each for each in view["attempts"] if each["id"] in view["history"][-1]["attempts"].values()]
        written = {path for each in merged if each["status"] != "REJECTED" for path in each["changed"]}
        assert {file["path"] for file in changed["files"]} == written
        if landed:
            assert "".join(file["patch"] for file in changed["files"]) == project.git("diff", head, changed["commit"])
            head = ending["output_hash"]
        assert view["commit"] == head
    assert project.git("rev-parse", board.run().branch).strip() == head


def test_every_epoch_agrees_with_the_log_the_diff_and_git(story, project, cli):
    check_every_epoch(story, project, cli)


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(5))
def test_the_same_for_generated_runs(maestro, project, cli, redis, monkeypatch, seed):
    """Each task fails its gates or its criterion a few times. Some runs spend their retries, and fail."""
    chance = random.Random(seed)
    tasks = []
    agents = {}
    for number in range(chance.randint(2, 4)):
        path = f"file{number}.py"
        needs = [each["id"] for each in tasks if chance.random() < 0.3]
        tasks.append(task(f"T{number}", f"agent{number}", f"grep -q RIGHT {path}", scope=[path], dependencies=needs))
        faults = chance.choices(["WRONG = {}\n", "def broken{}(:\n"], k=chance.randint(0, 2))
        contents = [*(fault.format(index) for index, fault in enumerate(faults)), "RIGHT = 1\n"]
        agents[f"agent{number}"] = writes(*({path: content} for content in contents))
    limits = {"max_retries": chance.randint(1, 4), "qa_retry_limit": chance.randint(0, 1)}
    ran = maestro.run(project.commit({"README": "x"}), tasks, agents=agents, qa_gates=NO_TOOLS, **limits)
    assert ran.code in (0, 1), ran
    monkeypatch.setenv("MAESTRO_HOME", str(maestro.home))
    check_every_epoch(Blackboard.open(redis), project, cli)
