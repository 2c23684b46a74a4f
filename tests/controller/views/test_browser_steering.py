"""Steering in headless Chromium, on real runs. The model is scripted."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from controller.demo.scripted_model import MODEL, call
from controller.runs.rollback import rewind
from harness.actions.edits import Edit
from harness.budget import Usage
from tests.controller.views.test_browser import open_tab
from tests.controller.views.test_steering import wait_at_gates
from tests.kit import FINISH, NO_TOOLS, needs, task, wait_until

pytestmark = needs("chromium")

GATED = {"human_gate": [{"action_pattern": "MODIFY gated/*"}, {"action_pattern": "DELETE gated/*"}]}
HELD = "cd gated; chmod +x run.sh; ln -s run.sh link; rm old.txt; chmod -x tool.sh; echo false >> tool.sh"


def press(page, name):
    page.get_by_role("button", name=name).first.click()


@pytest.mark.private_redis
def test_two_gates_a_cancel_and_a_typo(maestro, project, dashboard, page):
    agents = {
        "backend_agent": {"command": ["sh", "-c", HELD]},
        "frontend_agent": {"command": ["sh", "-c", "echo 2 > gated/two.md"]},
    }
    tasks = [
        task(scope=["gated/*.sh", "gated/*.txt", "gated/link"], run="test -x gated/run.sh"),
        task("T2", "frontend_agent", scope=["gated/two.md"], run="test -s gated/two.md"),
    ]
    (project.write({"gated/tool.sh": "true\n"}).root / "gated/tool.sh").chmod(0o755)
    project.commit({"gated/run.sh": "true\n", "gated/old.txt": "old\n"})
    ran = maestro.run(project, tasks, agents=agents, policy=dict.fromkeys(agents, GATED), qa_gates=NO_TOOLS)
    assert (ran.code, len(ran.json["approvals"])) == (4, 2), ran
    server = dashboard()
    page.goto(server.address)
    page.on("dialog", lambda question: question.accept())
    state = page.locator(".state")

    held = page.locator(".card", has_text="run.sh")
    expect(held.locator(".file .pill")).to_have_text(
        ["New", "Symbolic link", "Deleted", "Executable", "Not executable"]
    )
    held.get_by_label("A note for the agent").fill("Mind the link")
    expect(open_tab(page, "Changes")).to_contain_text("Held for your approval, from T1-a1")
    open_tab(page, "Overview")
    expect(held.get_by_label("A note for the agent")).to_have_value("Mind the link")
    held.get_by_label("A note for the agent").clear()  # A note would bind, and open the task again.

    press(page, "Cancel")
    expect(state).to_have_text("Cancelled")
    expect(page.locator(".recent")).to_contain_text("Cancelled")
    expect(page.get_by_text("Needs you")).to_have_count(0)
    expect(page).to_have_title("Maestro")

    config = maestro.home / "config.yaml"
    right = config.read_text()
    config.write_text(f"{right}max_retrys: 1\n")
    press(page, "Resume")
    expect(page.locator(".notice")).to_contain_text(maestro("resume").err.removeprefix("maestro: ").strip())
    config.write_text(right)
    press(page, "Resume")
    expect(page.get_by_role("button", name="Approve")).to_have_count(2)
    expect(state).to_have_text("Waiting")

    config.write_text(f"{right}max_retrys: 1\n")
    unanswered = []
    page.route("**/decide", lambda route: unanswered.append(route), times=1)
    held.get_by_role("button", name="Approve").click()
    expect(held.get_by_role("button", name="Approve")).to_be_disabled()
    wait_until(lambda: page.title() and unanswered)[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text("max_retrys")  # from the process that the answer started
    expect(held).to_have_count(0)
    config.write_text(right)

    server.kill()
    press(page, "Approve")
    expect(page.locator(".notice")).to_contain_text("does not answer")
    dashboard(port=urlsplit(server.address).port)
    expect(page.get_by_text("does not answer")).to_have_count(0)
    press(page, "Approve")
    expect(page.get_by_text("Ready to merge")).to_be_visible()
    assert project.on(ran.json["branch"], "gated/link") == "run.sh"


def test_a_long_held_change_can_be_read_to_its_end(board, dashboard, page):
    board.write(lambda tx: wait_at_gates(tx, "one", detail=Edit("long", None, b"line\n" * 3100 + b"end\n").diff()))
    page.goto(dashboard().address)
    page.locator("button", has_text="Show 103 more lines").click()
    expect(page.locator(".line.added").last).to_contain_text("+end")


@pytest.mark.private_redis
def test_a_gate_and_the_cap_both_show(maestro, project, scripted, dashboard, page):
    def once_t1_waits(_):
        wait_until(lambda: maestro.events("APPROVAL_REQUEST"))
        with maestro.board() as board:
            board.write(lambda tx: setattr(tx.get(Usage, "run"), "cost_usd", 5))  # as after a long night
        return call("write_file", path="two.txt", content="2")

    scripted(
        {"Your task: T1": [call("write_file", path="gated/one", content="1"), FINISH], "": [once_t1_waits, FINISH]}
    )
    tasks = [task(scope=["gated/**"]), task("T2", "frontend_agent", scope=["two.txt"])]
    options = {"max_cost": 5, "prices": {MODEL: {"input": 3, "output": 15}}, "qa_gates": NO_TOOLS}
    ran = maestro.run(project.commit({"README": "x"}), tasks, policy={"backend_agent": GATED}, **options)
    assert ran.code == 4, ran
    page.goto(dashboard().address)
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    expect(page.get_by_text("leaves no room")).to_contain_text("Resume with a higher cap.")
    assert "--max-cost" not in page.content()
    page.get_by_label("New cap").fill("4")
    press(page, "Go on under this cap")
    expect(page.locator(".notice")).to_contain_text("below the $5.0")
    page.get_by_label("New cap").fill("9")
    press(page, "Go on under this cap")
    expect(page.locator(".tiles")).to_contain_text("cap $9.00")
    expect(page.locator(".state")).to_have_text("Waiting")


def test_a_branch_that_is_not_delivered_has_a_warning_and_a_button(story, maestro, project, dashboard, page):
    branch = story.run().branch
    rewind(story, 4)
    project.git("switch", "--quiet", "--force-create", branch, "main")
    assert maestro("resume").code == 3
    page.goto(dashboard().address)
    warning = page.locator(".card.warn", has_text="The branch is not delivered")
    expect(page.locator(".state")).to_have_text("Not delivered")
    expect(warning).to_contain_text(f"merge {story.run().head}")
    expect(page.get_by_text("Ready to merge")).to_have_count(0)

    project.git("switch", "--quiet", "main")
    project.root = project.root.rename(project.root.with_name("moved"))
    page.reload()
    warning.get_by_label("Repository").fill(f"{project.root} ")
    press(page, "Deliver the branch")
    expect(page.locator(".card.good", has_text="Ready to merge")).to_contain_text(str(project.root))
    assert project.on(branch, "c.txt") == "from C\n"

    page.keyboard.press("n")
    page.get_by_label("Requirement").fill("Half a thought")
    page.get_by_role("link", name="All runs").click()
    page.get_by_role("link", name="New run").click()
    expect(page.get_by_label("Requirement")).to_have_value("Half a thought")
