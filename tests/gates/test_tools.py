"""A project's own linter and build, their time limits, and tools that are missing or fail on the base too."""

import json
import sys
import threading
from importlib.metadata import PackageNotFoundError

import pytest

from blackboard.errors import UsageError
from blackboard.model.run import Run
from controller.config import changes_on_resume, load_policy, load_settings
from gates.checks.mutation import mutmut
from gates.core import time_limits
from gates.core.result import SETUP, Finding, GateResult, Stopped
from gates.sarif import sarif
from harness.policy.settings import Policy
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import Limits
from tests.kit import CALC, RIGHT, wait_until

OLD_RUFF = {"pyproject.toml": "[tool.ruff]\nshow-source = true\n"}


@pytest.mark.parametrize("base", ["HEAD", None])
def test_settings_that_ruff_no_longer_knows_do_not_block_and_mistakes_still_do(project, gate, base):
    project.commit(OLD_RUFF | {"a.py": ""}).write({"b.py": "X = 1\n"})
    result = gate("lint", base=base)
    assert (result.status, "show-source" in result.unchecked[0]) == ("passed", True)
    project.write({"b.py": "X = y\n"})
    assert [each.subject for each in gate("lint", base=base).findings] == ["F821"]


def test_with_no_rules_chosen_an_unused_import_blocks_only_outside_tests(project, gate):
    project.commit({"a.py": ""}).write({"a.py": "import os\n", "tests/test_a.py": "import os\n"})
    assert [each.path for each in gate("lint").findings] == ["a.py"]


def test_a_change_that_breaks_the_linters_settings_blocks(project, gate):
    project.commit({"a.py": ""}).write(OLD_RUFF | {"b.py": ""})
    result = gate("lint")
    assert (result.status, "show-source" in result.findings[0].message) == ("failed", True)


@pytest.mark.parametrize("name", ["lint", "build_check"])
def test_a_command_that_fails_on_the_base_too_is_no_fault_of_the_change_and_no_pass(project, gate, name):
    project.commit({"a.py": "", "good": ""}).write({"a.py": "X = 1\n", "good": None})
    old = gate(name, commands={name: "false"})
    assert (old.status, "fails on the base too" in old.details) == ("skipped", True)
    assert gate(name, commands={name: "test -f good"}).status == "failed"


def test_a_gate_that_is_turned_on_fails_without_its_tool(project, gate, monkeypatch):
    def absent(_):
        raise PackageNotFoundError("mutmut")

    monkeypatch.setattr(mutmut, "lend_mutmut", absent)
    project.commit(CALC).write({"calc.py": RIGHT})
    result = gate("mutation_test", mutation_test_enabled=True)
    assert (result.status, result.findings[0].subject) == ("failed", SETUP)
    assert "pip install mutmut" in result.details


def test_too_much_output_names_the_output_limit_and_no_time_limit(project, checkout):
    project.commit({"a.py": ""})
    head = checkout(commands={"test_runner": "yes"})
    head.shell.sandbox = open_sandbox("none", Limits(output_mb=1))
    with pytest.raises(Stopped, match=r"limits\.output_mb") as stopped:
        head.tests(head.projects[0])
    assert "timeouts" not in str(stopped.value)


def test_the_limit_follows_the_time_of_a_suite_that_worked_unless_the_user_sets_one(project, checkout):
    project.commit({"a.py": ""})
    cache = {}

    def limit_after(command, **settings):
        head = checkout(cache=cache, commands={"test_runner": command}, **settings)
        head.run_afresh(head.projects[0])
        return head.project_shell(head._tested(head.projects[0]), "test_runner").timeout

    assert limit_after("false") == time_limits.GENEROUS
    time_limits.record(cache, "test_runner repository", 62)
    assert limit_after("true") == 120 + 5 * 62
    assert limit_after("true", timeout=70) == 70


def test_tests_that_began_before_the_base_was_timed_get_its_limit(project, checkout, monkeypatch):
    monkeypatch.setattr(time_limits, "_MARGIN", 0)
    project.commit({"a.py": ""})
    cache = {}
    head = checkout(cache=cache, commands={"test_runner": "touch began; sleep 600"})

    def time_the_base():
        wait_until((project.root / "began").exists)
        time_limits.record(cache, "test_runner repository", 0.2)

    threading.Thread(target=time_the_base).start()
    with pytest.raises(Stopped, match="timed out after 1 s"):
        head.tests(head.projects[0])


def test_an_empty_policy_is_refused_only_if_it_was_named(project):
    project.write({".maestro/policy.yaml": "# nothing yet\n"})
    assert load_policy(project.root, None) == Policy()
    with pytest.raises(UsageError, match="is empty"):
        load_policy(project.root, project.root / ".maestro/policy.yaml")


def limits_on_resume(project, stored):
    run = Run.model_construct(repo=str(project.root), settings=stored, prepared=True)
    gates = changes_on_resume(run)["qa_gates"]
    return gates["timeout"], gates["timeouts"]


def test_resume_reads_the_limits_again_from_the_file_that_the_run_began_with(project, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("qa_gates: {timeout: 60}")
    stored = load_settings(project.root, config).model_dump(mode="json")
    assert limits_on_resume(project, stored) == (60, {})
    config.write_text("qa_gates: {timeouts: {test_runner: 900}}")
    assert limits_on_resume(project, stored) == (None, {"test_runner": 900})


@pytest.mark.parametrize(("stored", "resumed"), [(60, None), (90, 90)])
def test_the_released_versions_stored_default_is_not_taken_for_the_users_limit(project, stored, resumed):
    assert limits_on_resume(project, {"qa_gates": {"timeout": stored}}) == (resumed, {})


@pytest.mark.parametrize(
    ("finding", "anchor"),
    [
        (Finding(message="timed out"), "pyproject.toml"),
        (Finding(message="failed", subject="the build in web"), "web/package.json"),
        (Finding(message="gone", path="web/deleted.test.js"), "web/package.json"),
    ],
)
def test_in_sarif_a_finding_with_no_file_is_anchored_to_the_manifest(finding, anchor):
    files = {"a.py", "pyproject.toml", "web/package.json"}
    (entry,) = sarif([GateResult(status="failed", findings=[finding])], files)["runs"][0]["results"]
    assert entry["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": anchor},
        "region": {"startLine": 1},
    }


def test_valid_scripts_that_the_grammars_cannot_read_pass_with_no_tool_installed(project, gate):
    markup = 'const a = <p class="a">Help & contact <a href="/?a=1&b=2">R&D</a></p>;\n'
    types = 'export { a } from "a" with { type: "json" };\ntype A = import("a").B<C>[];\nsql<{ a: 1 }[]>`x`;\n'
    types += "interface F {\n  (): void // first\n\n  /** second */\n  <\n    T\n  >(a: T): T\n}\n"
    project.commit({"package.json": json.dumps({})}).write({"a.jsx": markup, "a.js": markup, "a.tsx": markup + types})
    assert gate("syntax_check").status == "passed"
    project.write({"a.tsx": markup + "const b = a & ;\n"})
    assert [each.line for each in gate("syntax_check").findings] == [2]


MODELS = "from django.db import models\n\n\nclass Book(models.Model):\n    title = models.TextField()\n"
DJANGO = {
    ".gitignore": ".venv\n",
    "manage.py": "import os\nfrom django.core.management import execute_from_command_line\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line()\n",
    "settings.py": "INSTALLED_APPS = ['shop']\nDEFAULT_AUTO_FIELD = 'django.db.models.AutoField'\nSECRET_KEY = '-'\n"
    "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db.sqlite3'}}\n",
    "shop/__init__.py": "",
    "shop/models.py": MODELS,
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": "from django.db import migrations, models\n"
    "class Migration(migrations.Migration):\n    operations = [migrations.CreateModel('Book', "
    "[('id', models.AutoField(primary_key=True, auto_created=True, verbose_name='ID')), "
    "('title', models.TextField())])]\n",
}


@pytest.mark.parametrize("field", ["models.IntegerField(null=True)", "models.IntegerField()"])
def test_a_django_field_with_no_migration_blocks_only_while_it_is_new(project, gate, field):
    (project.root / ".venv").symlink_to(sys.prefix)  # it has Django
    project.commit(DJANGO).write({"shop/models.py": f"{MODELS}    pages = {field}\n"})
    (finding,) = gate("build_check").findings
    assert (finding.path, "pages" in finding.message) == ("shop/models.py", True)
    assert not (project.root / "db.sqlite3").exists()
    project.commit({}).write({"shop/views.py": ""})
    assert gate("build_check").status == "passed"


def test_django_runs_its_own_runner(project, gate):
    (project.root / ".venv").symlink_to(sys.prefix)
    test = "from django.test import TestCase\nfrom shop.models import Book\nclass Books(TestCase):\n"
    test += "    def test_none(self):\n        self.assertEqual(Book.objects.count(), 1)\n"
    project.commit(DJANGO | {"shop/tests.py": test})
    (finding,) = gate("test_runner", base=None).findings
    assert (finding.subject, finding.line, "0 != 1" in finding.message) == ("shop/tests.py::Books::test_none", 5, True)
