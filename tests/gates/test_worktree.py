"""`maestro gates` on the index, on sparse checkouts, and with the repository's history."""

import json
import os
import subprocess

import pytest

from harness.git.command import ISOLATED
from tests.kit import CALC, MAESTRO, RIGHT

TOKEN = "token = 'ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hL2nR5" + "'\n"


def test_staged_judges_the_index_and_not_the_work_tree(project, maestro):
    def blocked(*flags):
        return maestro("gates", "--repo", project.root, "--only", "secretscan", *flags).code

    project.commit({"a.py": "A = 1\n"}).write({"a.py": TOKEN})
    assert blocked("--staged") == 0
    project.git("add", "a.py")
    project.write({"a.py": "A = 2\n"})
    assert (blocked("--staged"), blocked("--base", "HEAD")) == (1, 0)


def test_a_hook_judges_the_temporary_index_of_commit_all(project, maestro):
    project.commit({"a.py": "A = 1\n"})
    project.write({"a.py": TOKEN, ".git/hooks/pre-commit": f"#!/bin/sh\n{MAESTRO} gates --staged --only secretscan\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    env = os.environ | ISOLATED | maestro.env
    ran = subprocess.run(["git", "commit", "-am", "Leak"], cwd=project.root, env=env, capture_output=True, text=True)
    assert ran.returncode == 1 and "a.py:1" in ran.stderr


def test_staged_tests_run_on_the_staged_code(project, maestro):
    project.commit(CALC | {"calc.py": RIGHT}).write({"calc.py": RIGHT.replace("a + b", "a - b")}).git("add", "calc.py")
    project.write({"calc.py": RIGHT})
    ran = maestro("gates", "--repo", project.root, "--staged", "--only", "test_runner")
    assert ran.code == 1 and "test_add" in ran.out, ran


@pytest.mark.parametrize("options", [[], ["--filter=blob:none"]])
def test_a_sparse_checkout_passes(project, gates, tmp_path, options):
    project.commit(CALC | {"calc.py": RIGHT, "other/test_far.py": "def test_far():\n    assert 1 + 1 == 2\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--quiet", "--sparse", *options, project.root.as_uri(), str(tmp_path / "clone"))
    project.root = tmp_path / "clone"
    project.git("sparse-checkout", "set", "--sparse-index", "tests")
    project.write({"calc.py": RIGHT + "\n\nZERO = 0\n"})
    results = gates("test_runner", "test_integrity")
    assert [each.status for each in results.values()] == ["passed", "passed"], results


def test_a_sandboxed_test_sees_the_version_that_the_tags_give(project, gate):
    test = (
        "import subprocess\n\n\ndef test_version():\n"
        "    assert subprocess.getoutput('git describe --tags --dirty') == 'v2.3.0'\n"
    )
    project.commit({"pyproject.toml": CALC["pyproject.toml"], "test_version.py": test}).git("tag", "v2.3.0")
    assert gate("test_runner", base=None, sandbox="bwrap").status == "passed"


def test_plain_gates_run_none_of_the_cis_steps_and_set_none_of_its_variables(project, gate):
    steps = [{"run": "cp .env.example .env"}, {"run": "pytest"}]
    workflow = {"on": "push", "jobs": {"test": {"env": {"API_KEY": "changeme"}, "steps": steps}}}
    test = "import os\n\n\ndef test_key():\n    assert 'API_KEY' not in os.environ\n"
    files = {".github/workflows/ci.yml": json.dumps(workflow), ".env.example": "A=example", ".gitignore": ".env"}
    project.commit(files | {"pyproject.toml": CALC["pyproject.toml"], "test_key.py": test}).write({".env": "A=mine"})
    assert gate("test_runner", base=None).status == "passed"
    assert (project.root / ".env").read_text() == "A=mine"
