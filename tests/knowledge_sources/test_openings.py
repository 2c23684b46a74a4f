"""What the planner, an execution agent and the reviewer are told in one run. The model is scripted."""

import platform

from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, OWN_CONVERSATION, planned

TRIPLE = {
    "triple.py": "def triple(n):\n    return n * 3\n",
    "tests/test_triple.py": "from triple import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n",
}
PADDING = "# padding\n" * 300


def test_agents_are_told_what_is_known_and_type_nothing_twice(maestro, project, scripted):
    scope = [*TRIPLE, "notes.md"]
    model = scripted(
        {
            "You plan": [
                call("submit_plan", tasks=[planned(scope=scope, checks=["if"])], assumptions=["Whole numbers"]),
                call("submit_plan", tasks=[planned(scope=scope)], amends=True),
            ],
            "You review": [call("submit_review", criteria=[], approve=True)],
            "": [
                call("write_file", path="elsewhere.md", content=PADDING),
                call("run", command="cp $HOME/refused notes.md", seconds=300),
                *(call("write_file", path=path, content=content) for path, content in TRIPLE.items()),
                FINISH,
            ],
        }
    )
    agents = {"review_agent": {}, "backend_agent": OWN_CONVERSATION}
    ran = maestro.run(project.commit(CALC), text="Add triple", agents=agents)
    assert ran.code == 0 and project.on(ran.json["branch"], "notes.md") == PADDING, ran
    openings = {each["messages"][0]["content"][:10]: each["messages"][1]["content"] for each in model.requests}
    assert "tests: `python -m pytest -q" in openings["You plan w"] and "may take 120 s" in openings["You plan w"]
    assert "Whole numbers" in openings["You are ba"] and "DELETE > 500 lines" in openings["You are ba"]
    assert openings["You review"].count("return n * 3") == 1


def test_the_planner_gets_the_real_version_one_test_command_and_no_examples(maestro, project, scripted):
    steps = "".join(f"      - run: {command}\n" for command in ("pytest", "pytest --cov=calc"))
    files = {
        ".github/workflows/ci.yml": f"on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}",
        "examples/web/pyproject.toml": CALC["pyproject.toml"],
        "examples/web/app.py": "import flask\n\napp = flask.Flask('a')\n\n\n@app.get('/hello')\ndef hello(): ...\n",
    }
    model = scripted({"You plan": [call("submit_plan", tasks=[planned()])]})
    project.commit(CALC | files)
    ran = maestro("run", "Implement double", "--plan-only", *maestro.flags(project, install=False))
    assert ran.code == 0, ran
    facts = model.requests[0]["messages"][1]["content"].partition("# Running it")[2]
    assert f"- python (version {platform.python_version()}): tests: `pytest`; lint" in facts
    assert "examples/web" not in facts


def test_the_planner_reads_a_signature_once(maestro, project, scripted):
    model = scripted({"You plan": [call("submit_plan", tasks=[planned()])]})
    project.commit(CALC | TRIPLE | {f"part{n}.py": PADDING for n in range(30)})
    ran = maestro("run", "Make triple round its result", "--plan-only", *maestro.flags(project, install=False))
    assert ran.code == 0 and model.requests[0]["messages"][1]["content"].count("def triple(n)") == 1, ran
