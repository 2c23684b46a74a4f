"""The manual's links lead somewhere, and its examples work."""

import re
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from blackboard.documents import read_document
from blackboard.model.memory import Memory
from blackboard.model.plan import Plan, check_plan
from controller.demo.scripted_model import call
from controller.runs.saved_contracts import saved_contracts
from gates.contracts.schemas.schema import check_schema
from knowledge_sources.settings import BUILT_IN_EXECUTORS, AgentSettings, Settings
from tests.kit import CALC, RIGHT, task

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_every_setting_is_in_the_manual():
    page = (ROOT / "docs/configuration.md").read_text()
    assert not [key for key in Settings.model_fields | AgentSettings.model_fields if f"`{key}`" not in page]


@pytest.mark.parametrize("package", ["blackboard", "harness", "gates", "knowledge_sources"])
def test_the_promised_names_are_the_public_ones(package):
    section = (ROOT / "docs/api.md").read_text().partition("## Python")[2]
    [row] = re.findall(rf"^\| `{package}` \|(.*?)\|", section, re.M)
    module = import_module(package)
    assert re.findall(r"`(\w+)`", row) == module.__all__
    assert all(getattr(module, name) for name in module.__all__)


def test_the_example_plan_is_valid(tmp_path):
    (file := tmp_path / "plan.yaml").write_text(*examples("configuration.md", "yaml"))
    plan = read_document(file, Plan)
    check_plan(plan.flattened(), [each.contract() for each in plan.contracts], BUILT_IN_EXECUTORS)
    assert [node.id for node in plan.flattened()] == ["R0", "api", "page"]


def test_the_example_contract_is_valid(tmp_path):
    (file := tmp_path / "contracts.yaml").write_text(*examples("contracts.md", "yaml"))
    [contract] = saved_contracts(file)
    assert list(check_schema(contract.interface).items) == ["GET /orders/{}/total", "api.pricing.total", "orders paid"]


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
