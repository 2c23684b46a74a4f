"""The manual's links lead somewhere, and its examples work."""

import re
import sys
import tomllib
from pathlib import Path

import yaml

from blackboard.memory import Memory
from controller.demo.scripted_model import call
from tests.kit import CALC, RIGHT, task

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)


def test_the_blackboard_example_prints_what_it_says(maestro):
    [example] = examples("redis.md", "python")
    printed = maestro.finish(maestro.start("-c", example, program=[sys.executable])).out
    assert printed.splitlines() == re.findall(r"# prints (.*)", example)


def test_the_role_and_the_knowledge_sources_of_the_examples_take_part_in_a_run(maestro, project, scripted, tmp_path):
    (tmp_path / "house_rules.py").write_text("\n".join(examples("extending.md", "python")))
    entries = tomllib.loads(*examples("extending.md", "toml"))["project"]["entry-points"]["maestro.sources"]
    (metadata := tmp_path / "house_rules-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: house-rules\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("\n".join(["[maestro.sources]", *map(" = ".join, entries.items())]))
    maestro.env["PYTHONPATH"] = str(tmp_path)
    config, policy = (yaml.safe_load(example)["agents"] for example in examples("extending.md", "yaml"))

    def writing(path, content):
        return [call("write_file", path=path, content=content), call("finish", summary="Done")]

    model = scripted(
        {
            "Finish this, or leave it out": writing("docs/guide.md", "Call double.\n"),
            "You are docs_agent": writing("docs/guide.md", "TODO\n"),
            "": writing("calc.py", RIGHT),
        }
    )
    tasks = [task(scope=["calc.py"]), task("T2", "", scope=["docs/**"], description="Write the guide")]
    ran = maestro.run(project.commit(CALC), tasks, agents=config, policy=policy)
    assert (ran.code, ran.attempts) == (0, {"T1": 1, "T2": 2}), ran
    assert project.on(ran.json["branch"], "docs/guide.md") == "Call double.\n"
    request = next(each for each in model.requests if "You are docs_agent" in each["messages"][0]["content"])
    assert "Write short sentences" in request["messages"][0]["content"]
    assert "run" not in [tool["function"]["name"] for tool in request["tools"]]
    with maestro.board() as board:
        assert board.get(Memory, "historian").notes == {"T2": "Take care in docs/**"}
