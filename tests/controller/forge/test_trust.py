"""What is refused before anything is spent or pushed. GitHub is a stand-in, and the model is scripted."""

import json
from datetime import UTC, datetime

import pytest

from blackboard.errors import UsageError
from controller.demo.scripted_model import MODEL, call
from controller.forge.issues import read_issue
from harness.git.repository import Repository
from tests.controller.steering.test_continue import by_prompt
from tests.kit import FINISH, NO_TOOLS, needs, task

pytestmark = [needs("npm"), pytest.mark.parametrize("forge", ["github_stand_in"], indirect=True)]

KEY = "AKIA" + "Q7RT2WZ5" + "N3XB6JHD"  # made up, in the format of a cloud provider's


def branches(project, forge):
    return project.git("ls-remote", "--heads", forge.owners_url).count("refs/heads/")


def test_a_missing_remote_token_or_permission_is_named_before_a_run_exists(maestro, project, forge):
    project.commit({"README": "x"}).git("push", "--quiet", forge.owners_url, "main")
    flags = maestro.flags(project, [task()], agents=by_prompt(T1={}))

    def refusal(*arguments):
        ran = maestro("run", *arguments, *flags)
        assert ran.code == 2, ran
        return ran.json["error"]

    assert "is no issue" in refusal("--issue", "one") and "404" in refusal("--issue", "7")
    assert "not one of" in refusal("--issue", forge.url.replace("shop", "other") + "/issues/1")
    maestro.env[forge.variable] = forge.tokens["stranger"]
    assert "may not push" in refusal("--pr")
    maestro.env[forge.variable] = "expired"
    assert "token is wrong" in refusal("--pr")
    maestro.env |= {forge.variable: "", "GITHUB_TOKEN": forge.tokens["bot"], "GH_CONFIG_DIR": str(maestro.home)}
    assert f"Set {forge.variable}" in refusal("--pr")
    project.git("remote", "remove", "origin")
    assert "no remote" in refusal("--pr") and "no runs yet" in maestro("status").err


def test_a_push_with_ci_files_or_the_users_own_work_needs_approval_and_one_with_a_secret_is_refused(
    maestro, project, forge
):
    project.commit({"README": "x"}).git("push", "--quiet", forge.owners_url, "main")
    project.commit({"private.md": "Not pushed yet\n"})
    agents = by_prompt(T1={".github/workflows/ci.yml": "on: push\n"})
    ran = maestro("run", "--pr", *maestro.flags(project, [task()], agents=agents, qa_gates=NO_TOOLS))
    assert (ran.code, ran.json["state"], branches(project, forge)) == (4, "DONE", 1), ran
    [approval] = maestro("approvals", "--json").json["approvals"]
    assert ".github/workflows/ci.yml" in approval["question"] and "(1 commit)" in approval["question"]
    assert "+on: push" in approval["detail"] and "+Not pushed yet" in approval["detail"]
    assert "maestro pr" in maestro("approve", approval["id"]).out
    assert maestro("pr").out == maestro("pr").out == f"{forge.url}/pull/1\n"
    assert (branches(project, forge), len(maestro.events("PUSH"))) == (2, 1)

    project.git("switch", "--quiet", ran.json["branch"])
    project.commit({"keys.py": f'KEY = "{KEY}"\n'}).commit({"keys.py": None}).git("switch", "--quiet", "main")
    assert "left out" in maestro("pr").err
    ran = maestro("update", "--pr", "--json")
    assert (ran.code, ran.json["state"]) == (2, "DONE") and "secret in keys.py" in ran.json["reason"], ran
    assert KEY not in ran.out and len(maestro.events("PUSH")) == 1


def test_an_issue_is_used_as_it_stood_when_a_maintainer_labelled_it(project, forge, monkeypatch, tmp_path):
    number = forge.open_issue("Title", "As labelled")
    forge.comment(number, "owner", "Before")
    issue = forge.issues[number] | {"updated_at": datetime.now(UTC).isoformat()}
    forge.issues[number]["body"] = "Edited since"
    forge.comment(number, "owner", "After")
    monkeypatch.setenv(forge.variable, forge.tokens["bot"])
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    def labelled_by(login):
        (tmp_path / "event.json").write_text(
            json.dumps({"action": "labeled", "issue": issue, "sender": {"login": login}})
        )
        return read_issue(Repository(project.root), f"#{number}")

    assert labelled_by("owner") == (number, "Title\n\nAs labelled\n\nA maintainer added:\nBefore")
    with pytest.raises(UsageError, match="no write access"):
        labelled_by("stranger")


def test_the_follower_stops_at_the_money_cap_and_leaves_a_draft(maestro, project, forge, scripted):
    project.commit({"README": "x"}).git("push", "--quiet", forge.owners_url, "main")
    model = scripted({"": [call("write_file", path="one.txt", content="1"), FINISH]})
    flags = maestro.flags(project, [task()], qa_gates=NO_TOOLS, prices={MODEL: {"input": 3, "output": 15}})
    spent = maestro("run", "--pr", *flags).json["usage"]["cost_usd"]
    forge.comment(1, "owner", "Add another file.")
    ran = maestro("pr", "--follow", "--max-cost", spent * 1.01, "--json")
    assert (ran.code, len(model.requests)) == (4, 2) and "cap" in ran.json["outcome"], ran
    assert forge.pull(1)["draft"] and "leaves no room" in forge.pull(1)["body"]
