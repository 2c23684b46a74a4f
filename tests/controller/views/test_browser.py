"""The dashboard in headless Chromium, on real runs. The model is scripted."""

import re
import threading
from urllib.parse import urlsplit

import pytest
import yaml
from playwright.sync_api import expect

from controller.demo.scripted_model import call
from tests.kit import CALC, RIGHT, needs, task, writes

pytestmark = [needs("chromium"), pytest.mark.private_redis]

HOSTILE = "Double <script>document.title='owned'</script><img src=x onerror=alert(1)> \x1b[31mred"
AS_TEXT = HOSTILE.replace("\x1b", "\\x1b")
TABS = ["Overview", "Tasks", "Timeline", "Contracts", "Changes", "Gates", "Agents", "Log", "Spending", "Workers"]


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    expect(page.locator(".tabs [aria-current]")).to_contain_text(name)
    expect(page.locator(".loading")).to_have_count(0)
    return page.locator(".view")


def test_a_run_is_submitted_steered_and_followed_to_done_across_a_restart(maestro, project, scripted, dashboard, page):
    go_on = threading.Event()
    plan = [{"id": "T1", "description": HOSTILE, "assignee": "backend_agent", "scope": ["calc.py"]}]
    model = scripted(
        {
            "You plan": [call("ask_user", question="Twice, or <b>squared</b>?"), call("submit_plan", tasks=plan)],
            "": [
                lambda _: go_on.wait(300) and call("write_note", topic="idea", note=HOSTILE),
                call("write_file", path="calc.py", content=RIGHT),
                call("finish", summary=HOSTILE),
            ],
        }
    )
    policy = {"agents": {"backend_agent": {"human_gate": [{"action_pattern": "MODIFY calc.py"}]}}}
    config = {"agents": {"review_agent": {"enabled": False}}}
    project.commit(CALC | {".maestro/policy.yaml": yaml.dump(policy), ".maestro/config.yaml": yaml.dump(config)})
    server = dashboard("--repo", project.root)
    state = page.locator(".state")

    page.goto(server.address)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    page.keyboard.press("n")
    page.get_by_label("Requirement").fill(HOSTILE)
    page.get_by_label("Repository").fill("nowhere")
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator(".notice")).to_contain_text("There is no folder")
    page.get_by_label("Repository").fill(str(project.root))  # and the requirement is still in its field
    page.get_by_role("button", name="Start the run").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(AS_TEXT)

    expect(page.get_by_text("Twice, or <b>squared</b>?")).to_be_visible()
    page.get_by_label("Your answer").fill("Twice, please")
    expect(state).to_have_text("Waiting")
    page.get_by_role("button", name="Answer").click()
    expect(page.locator(".phases [aria-current]")).to_have_text("EXEC")
    assert "Twice, please" in str(model.requests[1])

    expect(page.locator(".bar.moving", has_text="T1-a1")).to_be_visible()
    expect(open_tab(page, "Workers").get_by_role("row", name="Worker Alive T1-a1")).to_be_visible()
    open_tab(page, "Overview")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Cancel").click()
    expect(state).to_have_text("Cancelled")
    page.get_by_role("button", name="Resume").click()
    expect(state).to_have_text("Working")

    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    go_on.set()
    dashboard(port=urlsplit(server.address).port)
    expect(page.locator(".card.warn .line.added")).to_contain_text("return n * 2")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page).to_have_title("(1) Needs you · Maestro")
    page.get_by_role("button", name="Approve").press("Enter")
    expect(state).to_have_text("Done")
    assert project.on(page.locator(".meta code").inner_text(), "calc.py") == RIGHT

    expect(page.locator(".lane", has_text="backend_agent").locator(".bar")).to_have_count(3)  # it paused twice

    page.set_viewport_size({"width": 360, "height": 700})
    for name in TABS:
        shown = open_tab(page, name).inner_text()
        assert "\x1b" not in shown and not re.search("cannot be shown|NaN|undefined|\\[object", shown), shown
        assert {"Overview": AS_TEXT[:60], "Tasks": AS_TEXT, "Log": AS_TEXT}.get(name, "") in shown
        assert page.locator("main :is(script, img)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
    open_tab(page, "Agents").get_by_role("link", name="backend_agent").click()
    expect(page.locator(".notes")).to_contain_text(AS_TEXT)
    expect(page.locator("details", has_text="write_file").last).to_be_visible()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save report").click()
    assert "&lt;script&gt;" in saving.value.path().read_text()


def test_a_failed_run_opens_on_its_cause_and_shows_each_epoch(maestro, project, dashboard, page):
    agents = {
        "backend_agent": writes({"calc.py": RIGHT}),
        "frontend_agent": writes({"page.py": "def show():\n    return missing_name\n"}),
    }
    tasks = [task("T1", scope=["calc.py"]), task("T2", "frontend_agent", scope=["page.py"], dependencies=["T1"])]
    ran = maestro.run(project.commit(CALC), tasks, agents=agents, qa_retry_limit=0, max_retries=0)
    assert ran.json["state"] == "FAIL", ran

    page.goto(dashboard().address)
    cause = page.locator(".view > .card").first
    for text in ("Why it failed", "page.py:2", "missing_name", "blamed on T2"):
        expect(cause).to_contain_text(text)
    expect(page.locator(".phases [aria-current]")).to_have_text("VALID")
    cause.get_by_role("link", name="Code of T2-a1").click()
    expect(page.locator(".line.added").last).to_contain_text("return missing_name")

    timeline = open_tab(page, "Timeline")
    expect(timeline.locator(".band")).to_have_text(["Epoch 1, committed", "Epoch 2, rolled back"])
    expect(timeline.locator(".lane", has_text="gatekeeper").locator(".bar.bad")).to_have_count(1)

    log = open_tab(page, "Log")
    page.get_by_label("Problems only").check()
    page.get_by_label("Search the log").press_sequentially("MISSING_")
    page.get_by_label("Agent").select_option("gatekeeper")
    expect(log.locator(".entry")).to_have_count(1)

    statuses = open_tab(page, "Tasks").locator(".tree .pill")
    expect(page.locator(".tree")).to_contain_text("needs T1")
    for epoch, expected in {"1": ["Done", "Pending"], "2": ["Done", "Failed"]}.items():
        page.get_by_label("Epoch").select_option(epoch)
        expect(statuses).to_have_text(expected)
    page.get_by_label("Epoch").select_option("1")
    for name in TABS:
        assert "missing_name" not in open_tab(page, name).inner_text()

    page.keyboard.press("1")
    page.get_by_role("link", name="Back to the latest").click()
    expect(cause).to_contain_text("Why it failed")
