"""`maestro continue` in whole runs. Agents are shell commands, or a scripted model."""

import pytest
import yaml

from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, NO_TOOLS, ONCE, RIGHT, WRONG, planned, task, writes

ONLY_TESTS = NO_TOOLS | {"test_runner": True}
TRIPLE = {
    "triple.py": "def triple(n):\n    return n * 3\n",
    "tests/test_triple.py": "from triple import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n",
}


def by_prompt(**files_by_word):
    """An agent that writes the files of the first word that stands in its prompt."""
    branches = [
        f'if grep -q {word} "$MAESTRO_PROMPT_FILE"; then\n{writes(files)["command"][2]}\nexit; fi'
        for word, files in files_by_word.items()
    ]
    return {"backend_agent": {"command": ["sh", "-c", "\n".join(branches)]}}


def plan_file(maestro, *tasks):
    (file := maestro.home / "more.yaml").write_text(yaml.safe_dump({"requirements": list(tasks)}))
    return file


def test_more_work_lands_on_the_same_branch_on_top_of_the_users_commit(maestro, project):
    agents = by_prompt(TRIPLE=TRIPLE, T1={"calc.py": RIGHT})
    first = maestro.run(project.commit(CALC), [task()], agents=agents, qa_gates=ONLY_TESTS, **ONCE)
    branch = first.json["branch"]
    project.git("switch", "--quiet", branch)
    project.commit({"mine.md": "Mine\n", "tests/test_add.py": None, ".maestro/config.yaml": "setup: ['false']\n"})
    assert "is checked out" in maestro("continue", "Add TRIPLE").err and maestro("continue").code == 2
    mine = project.git("rev-parse", "HEAD").strip()
    project.git("switch", "--quiet", "main")

    ran = maestro("continue", "Add TRIPLE", "--json")
    assert (ran.code, ran.json["branch"], ran.attempts) == (0, branch, {"T1": 1, "T2": 1}), ran
    assert project.git("rev-parse", f"{branch}^").strip() == mine
    assert [each["allowed_by"] for each in ran.json["changed_expectations"]] == ["a commit that a person added"]
    report = maestro("report").out
    assert all(f"`{path}`" in report for path in ("calc.py", "mine.md", *TRIPLE))
    assert "tests/test_double.py::test_double" in ran.json["proof"] and "before the latest" in maestro("rollback").err


@pytest.mark.extended
def test_earlier_criteria_hold_until_the_users_plan_replaces_them(maestro, project):
    agents = by_prompt(RENAME={"one.txt": None, "two.txt": "1"}, T1={"one.txt": "1"})
    first = maestro.run(
        project.commit({"README": "x"}), [task(run="test -s one.txt")], agents=agents, qa_gates=NO_TOOLS, **ONCE
    )
    rename = task("T2", description="RENAME it", dependencies=["T1"])
    ran = maestro("continue", "--plan", plan_file(maestro, rename), "--json")
    assert ran.code == 1 and "test -s one.txt" in ran.json["reason"], ran
    assert project.git("rev-parse", first.json["branch"]).strip() == first.json["commit"]

    assert maestro("continue", "--plan", plan_file(maestro, task("T3", dependencies=["T9"]))).code == 2
    ran = maestro("continue", "--plan", plan_file(maestro, task(run="test -s two.txt")), "--json")
    assert ran.code == 0 and "test -s one.txt" in ran.json["assumptions"][0], ran
    assert project.on(ran.json["branch"], "two.txt") == "1"


@pytest.mark.extended
def test_it_goes_on_from_a_failure_with_the_users_advice(maestro, project):
    agents = by_prompt(MULTIPLY={"calc.py": RIGHT}, T1={"calc.py": WRONG})
    ran = maestro.run(
        project.commit(CALC), [task(must_pass=["test_double"])], agents=agents, qa_gates=ONLY_TESTS, **ONCE
    )
    assert ran.code == 1 and "maestro continue" in ran.err, ran
    assert "test_double failed: assert 6 == 8 |" in maestro("report").out
    ran = maestro("continue", "You must MULTIPLY", "--json")
    assert (ran.code, ran.attempts) == (0, {"T1": 2}), ran


@pytest.mark.extended
def test_the_planner_goes_on_from_a_users_plan_and_drops_its_check_only_with_their_word(maestro, project, scripted):
    check = "test -s one.txt"
    model = scripted(
        {
            "Your task: T2": [call("move_file", path="one.txt", to="two.txt"), FINISH],
            "You plan": [call("submit_plan", tasks=[planned("T2")], dropped_criteria=[check])],
            "": [call("write_file", path="one.txt", content="1"), FINISH],
        }
    )
    assert maestro.run(project.commit({"README": "x"}), [task(run=check)], qa_gates=NO_TOOLS, **ONCE).code == 0
    ran = maestro("continue", "Call it two.txt", "--json")
    assert ran.code == 4 and check in ran.json["reason"], ran
    assert "Call it two.txt" in model.requests[-1]["messages"][1]["content"]
    maestro("approve", ran.json["approvals"][0]["id"])
    ran = maestro("resume", "--json")
    assert ran.code == 0 and project.on(ran.json["branch"], "two.txt") == "1", ran
