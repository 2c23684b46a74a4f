"""Whole runs on a web app, with Chromium and a server on plain Node. Agents are shell commands, or a scripted model."""

import json

import pytest

from blackboard.model.run import Epoch
from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, ONCE, RIGHT, needs, planned, task, writes
from tests.web_shop import API, APP, BASE, EXAMPLE, PAGE, STEPS, TITLE, WRONG_FIELD, WRONG_TYPE, contract

BROWSE = {"acceptance_criteria": [{"browse": STEPS}]}
BACK = task("back", scope=["api.js"])
FRONT = task("front", "frontend_agent", scope=["page.html"], **BROWSE)
BROKEN = "throw new Error('no database');\n"

with_browser = needs("chromium", "node")


def run(maestro, project, tasks, api=(API,), page=(PAGE,), **options):
    agents = {
        "backend_agent": writes(*({"api.js": each} for each in api)),
        "frontend_agent": writes(*({"page.html": each} for each in page)),
    }
    return maestro.run(project, tasks, agents=agents, **{"app": APP, "contracts": [contract()]} | options)


def failures(maestro, epoch):
    with maestro.board() as board:
        return board.get(Epoch, str(epoch)).failures


@with_browser
def test_a_server_that_answers_a_wrong_type_is_sent_back_alone_and_the_walk_proves_both_sides(maestro, project):
    ran = run(maestro, project.commit(BASE), [BACK, FRONT], api=[WRONG_TYPE, API])
    assert (ran.code, ran.attempts) == (0, {"back": 2, "front": 1}), ran
    [failure] = failures(maestro, 1)
    assert 'with {"quantity":3} gave 200 {"total_cents":"597"}' in failure.message
    assert (ran.json["proof"], ran.json["unproven"]) == ([TITLE], [])

    maestro("export", "--output", file := maestro.home / "run.zip")
    maestro("prune", ran.json["run_id"])
    maestro("import", file)
    assert maestro("report", "--html").out.count('src="data:image/jpeg;base64,/9j/') == 2


@with_browser
def test_a_walk_is_owed_until_the_server_lands_and_then_opens_the_page_that_reads_a_wrong_field(maestro, project):
    later = BACK | {"dependencies": ["front"]}
    ran = run(maestro, project.commit(BASE), [later, FRONT], page=[WRONG_FIELD, PAGE])
    assert (ran.code, ran.attempts) == (0, {"back": 1, "front": 2}), ran
    owed = [[each.owed_by for each in failures(maestro, epoch) if each.source == "browse"] for epoch in (1, 2, 3)]
    assert owed == [["back"], ["front"], []]


@with_browser
def test_the_planner_s_wrong_walk_is_replaced_and_an_agent_that_takes_images_sees_the_page(maestro, project, scripted):
    wrong = [*STEPS[:2], {"click": "Refresh"}]
    model = scripted(
        {
            "You plan": [call("submit_plan", tasks=[planned(assignee="frontend_agent", walk_throughs=[wrong])])],
            "Is the walk-through wrong?": [
                call("submit_ruling", approve=True, reason="It is Update.", replacement=json.dumps(STEPS))
            ],
            "Your task: T1": [call("write_file", path="page.html", content=PAGE), call("browse", steps=STEPS), FINISH],
        }
    )
    agents = {"critic_agent": {}, "frontend_agent": {"options": {"base_model": "gpt-4o"}}}
    ran = maestro.run(project.commit(BASE | {"api.js": API}), text="Show the total", agents=agents, app=APP)
    assert (ran.code, ran.attempts, ran.json["unproven"]) == (0, {"T1": 1}, []), ran
    *_, result, picture = next(each["messages"] for each in model.requests if "image_url" in json.dumps(each))
    assert "Every step was taken" in result["content"] and '- button "Update"' in result["content"]
    assert picture["content"][1]["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")


@with_browser
@pytest.mark.parametrize(("browser", "code"), [("chromium", 1), ("no-such-browser", 2)])
def test_the_user_s_walk_stays_theirs_in_a_round_that_a_planner_plans(maestro, project, scripted, browser, code):
    """Neither the critic nor a missing browser can take it back."""
    more = planned("T2", assignee="frontend_agent", scope=["page.html"], checks=["grep Refresh page.html"])
    scripted(
        {
            "Is the walk-through wrong?": [call("submit_ruling", approve=True, reason="It is Refresh now.")],
            "You plan": [call("submit_plan", tasks=[more])],
            "Your task: front": [call("write_file", path="page.html", content=PAGE), FINISH],
            "Your task: T2": [call("write_file", path="page.html", content=PAGE.replace("Update", "Refresh")), FINISH],
        }
    )
    ran = maestro.run(project.commit(BASE | {"api.js": API}), [FRONT], agents={"critic_agent": {}}, app=APP, **ONCE)
    assert ran.code == 0, ran
    maestro.env["MAESTRO_BROWSER"] = browser
    ran = maestro("continue", "Mention refreshing", "--json")
    assert ran.code == code and "browse" in ran.json["reason"], ran


@with_browser
def test_a_branch_that_a_walk_proves_can_be_updated(maestro, project):
    ran = run(maestro, project.commit(BASE | {"api.js": API}), [FRONT], contracts=[], **ONCE)
    assert (ran.code, ran.json["proof"]) == (0, [TITLE]), ran
    project.commit({"NOTES.md": "The base has moved.\n"})
    ran = maestro("update", "--json")
    assert ran.code == 0 and project.on(ran.json["branch"], "NOTES.md"), ran.json["reason"]
    project.commit({"api.js": API.replace("199", "200")})
    ran = maestro("update", "--json")
    assert ran.code == 1 and "does not show 'Total: $5.97'" in ran.json["reason"], ran.json["reason"]


@with_browser
def test_an_app_that_never_starts_is_named_at_the_start_and_no_task_is_blamed(maestro, project):
    ran = run(maestro, project.commit(BASE | {"api.js": BROKEN}), [FRONT], contracts=[])
    assert (ran.code, ran.attempts) == (2, {"front": 1}), ran
    assert "`browse` criterion of front cannot be run" in ran.json["reason"] and not failures(maestro, 1)
    [notice] = maestro.events("NOTICE")
    assert all(part in notice.note for part in ("does not start on the base", "no database", "Set `app:"))


@needs("node")
def test_a_detected_app_that_the_change_breaks_blocks(maestro, project):
    maestro.env["MAESTRO_BROWSER"] = "no-such-browser"
    project.commit(BASE | {"package.json": '{"scripts": {"start": "node server.js"}}'})
    ran = run(maestro, project, [BACK], api=[BROKEN], contracts=[], app={}, install=False, **ONCE)
    assert ran.code == 1 and "started before this change, and does not now" in ran.json["reason"], ran
    assert "without walk-throughs" in maestro.events("NOTICE")[0].note


@needs("node")
def test_an_outside_program_gets_the_stub_while_its_provider_is_at_work(maestro, project):
    maestro.env["MAESTRO_BROWSER"] = "no-such-browser"
    ask = "fetch('http://127.0.0.1:8123/api/orders/1/total', {method: 'POST'}).then(r => r.text()).then(console.log)"
    agents = {
        "backend_agent": writes({"api.js": API}),
        "frontend_agent": {"command": ["sh", "-c", f'contract-stub && node -e "{ask}" > page.html']},
    }
    front = task("front", "frontend_agent", scope=["page.html"])
    ran = maestro.run(project.commit(BASE), [BACK, front], contracts=[contract(EXAMPLE)], agents=agents, app=APP)
    assert ran.code == 0 and project.on(ran.json["branch"], "page.html") == '{"total_cents": 398}\n', ran


@pytest.mark.parametrize(
    ("app", "fix"),
    [({}, "Set `app: {start"), ({"start": "python -m http.server 8123", "url": APP["url"]}, "Install Chromium")],
)
def test_the_user_s_walk_that_cannot_be_run_stops_the_run_before_any_agent_works(maestro, project, app, fix):
    maestro.env["MAESTRO_BROWSER"] = "no-such-browser"
    ran = run(maestro, project.commit({"page.html": ""}), [FRONT], contracts=[], app=app)
    assert (ran.code, ran.attempts) == (2, {"front": 0}) and fix in ran.json["reason"], ran


def test_with_no_app_no_agent_hears_of_one(maestro, project, scripted):
    model = scripted(
        {
            "You review": [call("submit_review", criteria=[], approve=True)],
            "Your task: T1": [call("write_file", path="calc.py", content=RIGHT), FINISH],
            "You plan": [call("submit_plan", tasks=[planned()])],
        }
    )
    ran = maestro.run(project.commit(CALC), text="Implement double", agents={"review_agent": {}})
    assert ran.code == 0, ran
    said = json.dumps(model.requests).lower()
    assert not [word for word in ("browse", "walk", "the app", "running app", "stub") if word in said]
    assert not maestro.events("NOTICE") and "app " not in " ".join(ran.json["not_checked"])
