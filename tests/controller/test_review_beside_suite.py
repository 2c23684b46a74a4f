"""With several tasks, the reviewer works while the merged tree's suite runs. The model is scripted."""

import pytest

from controller.demo.scripted_model import call
from tests.controller.test_suite_runs import part
from tests.kit import task, writes
from tests.shop import CODE, SHOP

pytestmark = pytest.mark.extended

NAMES = ("north", "south")
TASKS = [task(name, name, scope=list(part(name))) for name in NAMES]
AGENTS = {name: writes(part(name)) for name in NAMES} | {"review_agent": {}}
APPROVE = call("submit_review", criteria=[], approve=True)

# No change reaches this test, so after the base only the merged tree runs it.
ON_THE_MERGED_TREE = """import os
import time


def test_merged():
    if {{"north.py", "south.py"}} <= set(os.listdir()):
        {body}
"""


def run(maestro, project, body, **config):
    project.commit(SHOP | {"tests/test_merged.py": ON_THE_MERGED_TREE.format(body=body)})
    return maestro.run(project, TASKS, agents=AGENTS, sandbox="none", max_retries=0, **config)


def test_the_reviewer_is_asked_before_the_suite_ends(maestro, project, scripted, tmp_path):
    asked = tmp_path / "asked"
    model = scripted({"You review": [lambda request: asked.touch() or APPROVE]})
    waits = f"assert any(os.path.exists({str(asked)!r}) or time.sleep(0.1) for _ in range(600))"
    ran = run(maestro, project, waits)
    assert (ran.code, ran.json["epochs"], len(model.requests)) == (0, 1, 1), ran


def test_an_approval_does_not_pass_a_failing_suite(maestro, project, scripted):
    scripted({"You review": [APPROVE]})
    ran = run(maestro, project, "assert False")
    assert ran.code == 1 and "tests/test_merged.py" in ran.json["reason"], ran


def test_a_refusal_blocks_a_tree_whose_suite_passes(maestro, project, scripted):
    defect = {"path": "south.py", "line": 2, "message": "The size is made up"}
    scripted({"You review": [call("submit_review", criteria=[], approve=False, defects=[defect])]})
    ran = run(maestro, project, "time.sleep(2)")
    assert ran.code == 1 and "south [review] south.py:2" in ran.json["reason"], ran


def test_a_question_that_only_the_merged_tree_raises_gets_a_review_of_its_own(maestro, project, scripted):
    model = scripted({"You review": [APPROVE]})
    tasks = [task("swap", "swap", scope=["shop.py"]), *(each | {"dependencies": ["swap"]} for each in TASKS)]
    swap = writes({"shop.py": CODE.replace("cents * count", "count * cents")})
    ran = maestro.run(project.commit(SHOP), tasks, agents=AGENTS | {"swap": swap})
    assert (ran.code, ran.json["unproven"]) == (0, ["shop.py"]), ran
    assert ["swap has no proof" in str(request) for request in model.requests] == [False, False, True]
