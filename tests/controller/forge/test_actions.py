"""The GitHub Actions under deploy/. No runner is at hand, so they are linted, and the checks' script is run."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from blackboard.programs import fetch_package
from tests.kit import MAESTRO

pytestmark = pytest.mark.extended

ACTIONS = Path(__file__).parents[3] / "deploy" / "actions"


def action(name):
    return yaml.safe_load((ACTIONS / name / "action.yml").read_text())


def test_actionlint_accepts_the_examples_and_the_steps_of_both_actions(project):
    shutil.copytree(ACTIONS, project.root / "actions")
    for name in ("issue", "checks"):
        example = (ACTIONS / f"example-{name}.yml").read_text()
        # actionlint reads only the inputs of an action, so its steps are also given to it as a workflow's.
        inputs = {input: {"type": "string"} for input in action(name)["inputs"]}
        job = {"runs-on": "ubuntu-latest", "steps": action(name)["runs"]["steps"]}
        workflows = {
            f"{name}.yml": re.sub(r"OWNER/maestro/deploy(\S+)@COMMIT", r".\1", example),
            f"{name}-steps.yml": yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}),
        }
        project.write({f".github/workflows/{file}": text for file, text in workflows.items()})
    linted = subprocess.run([fetch_package("actionlint") / "bin/actionlint"], cwd=project.root, capture_output=True)
    assert linted.returncode == 0, linted.stdout.decode() + linted.stderr.decode()


@pytest.mark.parametrize(("content", "code"), [("RATE = 1\n", 0), ("RATE = (\n", 1)])
def test_the_checks_fail_the_job_when_a_gate_fails(maestro, project, content, code):
    project.commit({"README.md": "A shop\n"}).commit({"rates.py": content})
    path = os.pathsep.join([str(Path(MAESTRO).parent), os.environ["PATH"]])
    env = os.environ | maestro.env | {"BASE": "HEAD^", "PROVE": "false", "PATH": path}
    script = action("checks")["runs"]["steps"][-1]["run"]
    ran = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=project.root, env=env, capture_output=True)
    assert ran.returncode == code, ran
