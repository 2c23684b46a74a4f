"""Whether a review's findings go straight to the author, or first to the planner. The model is scripted."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, RIGHT, planned, replanner, writes

pytestmark = pytest.mark.extended

IN_ITS_FILE = {"defects": [{"path": "calc.py", "line": 6, "message": "It takes text too"}]}
ELSEWHERE = {"defects": [{"path": "pyproject.toml", "line": 1, "message": "The version is old"}]}
LEFT_OUT = {"requirement": [{"point": "A command line", "reason": "There is none", "met": False}]}
IN_BOTH = {"defects": IN_ITS_FILE["defects"] + ELSEWHERE["defects"]}


@pytest.mark.parametrize(
    ("refusals", "retries", "plans"),
    [
        pytest.param([IN_ITS_FILE], 3, 1, id="once in its own file"),
        pytest.param([IN_ITS_FILE, IN_ITS_FILE], 3, 2, id="twice"),
        pytest.param([IN_ITS_FILE], 1, 2, id="the last retry"),
        pytest.param([IN_BOTH], 3, 2, id="in another file too"),
        pytest.param([LEFT_OUT], 3, 2, id="a part left out"),
    ],
)
def test_only_a_first_defect_in_its_own_file_needs_no_new_plan(maestro, project, scripted, refusals, retries, plans):
    reviews = [call("submit_review", criteria=[], approve=not found, **found) for found in [*refusals, {}]]
    scripted(replanner([planned()], [planned()]) | {"You review": [lambda request: reviews.pop(0)]})
    attempts = [{"calc.py": f"{RIGHT}# Attempt {number}\n"} for number in range(3)]
    agents = {"backend_agent": writes(*attempts), "review_agent": {}}
    ran = maestro.run(project.commit(CALC), text="Implement double", agents=agents, max_retries=retries)
    assert (ran.code, ran.attempts, len(maestro.events("PLAN_WRITE"))) == (0, {"T1": len(refusals) + 1}, plans), ran
    assert maestro("replay", ran.json["run_id"]).code == 0
