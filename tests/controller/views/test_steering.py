"""The latest wish wins, its errors are seen, and a branch that was not delivered is said to be so."""

import json
import random
import time
from contextlib import suppress

import psutil
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from blackboard.coordination.wishes import START_SECONDS, Wish
from blackboard.errors import UsageError
from blackboard.model.jobs import Approval, Decision, Job, JobStatus
from blackboard.model.run import Run, State
from blackboard.store.board import Blackboard, create_run
from controller.dashboard.run_actions import NewRun, Resumption, Steering
from controller.dashboard.terminal_to_page import for_the_page
from controller.demo.scripted_model import call
from controller.engine import stop_and_reopen
from controller.runs.cancel_and_resume import cancel_run, failure_recorded, resume_run, take_up, wish_to_resume
from controller.runs.rollback import rewind
from controller.views.diffs import changes, delivery
from controller.views.report import as_markdown, report
from controller.views.run_overview import overview
from controller.views.run_status import as_message, summarise
from harness.actions.edits import Edit
from harness.budget import Usage
from tests.controller.views.test_access import asker
from tests.kit import CALC, FINISH, NO_TOOLS, has_ended, planned, wait_until


def wait_at_gates(tx, *ids, detail=""):
    tx.run().pool = tx.run_id
    for id in ids:
        tx.put(Job(id=id, source="backend_agent", subject=id, queue="agents", status="WAITING", error=f"May {id}?"))
        tx.put(Approval(id=id, job=id, agent="backend_agent", question=f"May {id}?", detail=detail))
    stop_and_reopen.suspend(tx, State.WAITING, stop_and_reopen.waiting_reason(tx.all(Job)), 4)


def test_however_late_its_processes_start_a_run_ends_up_as_the_latest_wish_says(redis):
    @settings(max_examples=40)
    @given(st.lists(st.sampled_from(["resume", "cancel", "oldest starts", "newest starts"]), max_size=8))
    def play(steps):
        redis.flushall()
        board = Blackboard(redis, "r")
        board.write(lambda tx: create_run(tx, Run(id="r", requirement="x", repo="/none", base="b", head="b")))
        board.write(lambda tx: wait_at_gates(tx, "one"))
        on_their_way = []
        last = ""
        for step in [*steps, *["newest starts"] * len(steps)]:
            if step == "resume":
                on_their_way += filter(None, [board.write(wish_to_resume)])
                last = step
            elif step == "cancel":
                with suppress(UsageError):  # It is cancelled already.
                    cancel_run(board)
                last = step
            elif on_their_way:
                take_up(board, on_their_way.pop(0 if step == "oldest starts" else -1))
            assert board.run().cancelled or last != "cancel"
        assert board.run().state is {"": State.WAITING, "cancel": State.FAIL, "resume": State.PLAN}[last]

    play()


def test_a_cancel_at_a_human_gate_is_cancelled_in_every_view(board, cli):
    board.write(lambda tx: wait_at_gates(tx, "one"))
    summary = cli("cancel", "--json")
    assert (summary["state"], summary["cancelled"], summary["approvals"]) == ("FAIL", True, [])
    status = cli("status")
    assert status.startswith("CANCELLED") and "maestro resume" in status and "Needs you" not in status
    assert "CANCELLED" in cli("runs") and "needs you" not in cli("runs") and "**CANCELLED.**" in cli("report")
    assert "Nothing in run" in cli("approvals")
    assert Run.decode({name: value for name, value in board.run().encode().items() if name != "cancelled"}).cancelled

    assert resume_run(board, {})
    assert (summarise(board)["cancelled"], len(summarise(board)["approvals"])) == (False, 1)


def test_an_answered_question_is_not_asked_again_and_the_run_is_starting_until_that_fails(board):
    board.write(lambda tx: wait_at_gates(tx, "one", "two"))
    board.write(lambda tx: stop_and_reopen.decide(tx, "one", Decision.APPROVED))
    assert board.run().reason == "May two?"

    wish = board.write(wish_to_resume)
    assert overview(board)["standing"] == "STARTING" and board.write(wish_to_resume) is None
    with pytest.raises(UsageError), failure_recorded(board, wish):
        raise UsageError("config.yaml has a typo")
    assert overview(board)["standing"] == "WAITING" and "config.yaml has a typo" in as_message(summarise(board))

    board.write(wish_to_resume)
    board.write(lambda tx: setattr(tx.get(Wish, "latest"), "since", time.time() - START_SECONDS))
    assert "No process took the run up" in summarise(board)["start_error"]


def test_a_cap_below_what_is_spent_is_refused_and_a_gate_does_not_hide_the_cap(board, redis, tmp_path):
    def wait(tx):
        tx.put(Usage(cost_usd=2))
        tx.put(Job(id="j", source="x", subject="", queue="agents", status="WAITING", error="At the cap", at_cap=True))
        wait_at_gates(tx, "one")

    board.write(wait)
    with pytest.raises(UsageError, match=r"\$1.5 is below the \$2.0000 that is spent"):
        Steering(redis, None, tmp_path, shared=False).resume(board, Resumption(max_cost=1.5))
    with pytest.raises(UsageError, match="is below"):
        resume_run(board, {"max_cost": 0})
    needs = as_message(summarise(board)).partition("Needs you:")[2]
    assert "May one?" in needs and "At the cap" in needs and board.run().state is State.WAITING


def test_all_of_a_held_change_can_be_seen(board, cli):
    edits = {
        "executable": Edit("run.sh", b"x\n", b"x\n", "program"),
        "not executable": Edit("tool.sh", b"x\n", b"x\n"),
        "new, symbolic link": Edit("link", None, b"run.sh", "link"),
        "deleted": Edit("empty", b"", None),
        "new": Edit("long", None, b"line\n" * 4000),
    }
    detail = "".join(edit.diff() for edit in edits.values()) + Edit("old", b"diff --git a/x b/x\n", None).diff()
    board.write(lambda tx: wait_at_gates(tx, "one", detail=detail))
    [held] = changes(board)["held"]
    assert [", ".join(file["marks"]) for file in held["files"]] == [*edits, "deleted"]
    assert detail in cli("diff") and "maestro approve one" in cli("diff") and "+4000" in cli("diff", "--stat")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("x" * 300, "There is no folder"), ("a/" * 3000, "There is no folder"), ("~\0", "NUL"), ("..", "not a git")],
)
def test_a_wrong_repository_is_explained_with_no_flag(redis, project, typed, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        Steering(redis, None, project.root, shared=True).submit(NewRun(requirement="x", repo=typed))
    assert " --" not in for_the_page(str(refusal.value))


def test_space_around_a_repository_and_a_model_is_dropped(redis, project):
    steering = Steering(redis, None, project.commit(CALC).root.parent, shared=True)
    with pytest.raises(UsageError, match="No model is set") as refusal:
        steering.submit(NewRun(requirement="x", repo=f' "{project.root}" ', model=" "))
    assert " --" not in for_the_page(str(refusal.value))
    run = Blackboard(redis, steering.submit(NewRun(requirement="x", repo="project \n", model="a/b "))).run()
    assert (run.repo, run.settings["model"]) == (str(project.root), "a/b")


@pytest.mark.parametrize("trouble", ["checked out", "moved"])
def test_a_branch_that_could_not_be_delivered_is_an_error_until_it_is(story, maestro, project, trouble):
    """The run is taken back to its last epoch's end, with its branch behind, and finishes again."""
    branch = story.run().branch
    rewind(story, 4)
    project.git("branch", "--force", branch, "main")
    if trouble == "moved":
        project.root = project.root.rename(project.root.with_name("moved"))
    else:
        project.git("switch", "--quiet", branch)

    ran = maestro("resume")
    assert ran.code == 3 and "UNDELIVERED" in ran.err and "Deliver it:" in ran.err and "Merge it" not in ran.err, ran
    assert delivery(story)["problem"] and "could not be updated" in as_markdown(report(story))

    project.git("switch", "--quiet", "main")
    ran = maestro("resume", "--repo", project.root)
    assert ran.code == 0 and "Merge it" in ran.out and project.on(branch, "c.txt") == "from C\n", ran
    assert not delivery(story)["problem"]


@pytest.mark.extended
@pytest.mark.private_redis
def test_no_model_call_starts_after_a_cancel_that_was_the_last(maestro, project, scripted, dashboard):
    """Seeded presses on the real dashboard, some in a rush and some once the run has moved. The model is scripted."""
    gated = [call("write_file", path=f"gated/{number}.txt", content="x") for number in range(20)]
    model = scripted({"You plan": [call("submit_plan", tasks=[planned()])], "": [*gated, FINISH]}, delay=0.2)
    policy = {"agents": {"backend_agent": {"human_gate": [{"action_pattern": "MODIFY gated/*"}]}}}
    config = {"agents": {"review_agent": {"enabled": False}}, "qa_gates": NO_TOOLS}
    project.commit({".maestro/policy.yaml": yaml.dump(policy), ".maestro/config.yaml": yaml.dump(config)})
    server = dashboard("--repo", project.root)
    ask = asker(server)
    chance = random.Random(21)

    def post(path, **body):
        response = ask(path, json.dumps(body))
        assert response.status in (200, 400), response.text
        return response

    def drivers():
        with suppress(psutil.NoSuchProcess):
            children = [each for each in psutil.Process(server.pid).children() if not has_ended(each)]
            return [each for each in children if "resume" in each.cmdline()]
        return ["one is ending"]

    for presses in [0, 2, 3, 4, 5, 6]:
        id = json.loads(post("/api/runs", requirement="Write the files").text)["run_id"]
        run = f"/api/runs/{id}"
        with maestro.board(id) as board:
            for action in chance.choices(["approve", "resume", "cancel"], [3, 2, 1], k=presses):
                if action == "approve":
                    wait_until(lambda: not drivers())
                    for approval in summarise(board)["approvals"]:
                        post(f"{run}/decide", id=approval["id"], decision="APPROVED")
                else:
                    post(f"{run}/{action}")
                time.sleep(chance.choice([0, 0, 0.5, 3]))
            post(f"{run}/cancel")
            calls = len(model.requests)
            events = board.events()
            # A call that was on its way as the run stopped has started, though the model may not have it yet.
            cut_short = sum(job.status is JobStatus.QUEUED and job.ended > 0 for job in board.all(Job))
            wait_until(lambda: not drivers())
            assert board.run().cancelled and board.events() == events
            assert len(model.requests) <= calls + min(cut_short, 1)
    assert len(model.requests) > 2

    post(f"{run}/resume")
    wait_until(lambda: not drivers())
    assert json.loads(ask(run).text)["standing"] == "WAITING"
