"""Python: ruff, byte-compilation and the project's own test runner."""

import json
import re
import tomllib

from gates.core.result import Finding, Skipped, ToolFailed
from gates.core.test_results import TestRun
from gates.languages.base.project_shell import ProjectShell, Read
from gates.languages.base.test_syntax import (
    DISARMS,
    EXITS,
    SELECTS,
    Dialect,
    Trick,
    named,
)
from gates.languages.base.toolchain import Toolchain
from gates.languages.python.ruff import ISOLATED, lent, ruff
from gates.suites.python import run_python_tests, usual_python_tests
from harness.environment.project_environment import VENVS, is_plain_module
from harness.git.test_paths import is_test

_PLAIN_ERRORS = ("--select", "E9,F", "--ignore", "F403,F405", "--per-file-ignores", "__init__.py:F401")
# Rules that are ignored in tests, which import fixtures by name and make calls only for their side effects.
_UNUSED_NAMES = ("F401", "F811", "F841")
_UNINSTALLED = re.compile(r"ModuleNotFoundError|PackageNotFoundError")
_COMPILE = """
import json, sys
found = []
for path in json.load(open(sys.argv[1])):
    try:
        compile(open(path, "rb").read(), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        found.append([path, getattr(error, "lineno", 0) or 0, getattr(error, "msg", str(error))])
json.dump(found, open(sys.argv[2], "w"))
"""


class Python(Toolchain):
    name = "python"
    version_command = "python --version"
    suffixes = (".py", ".pyi")
    manifests = ("pyproject.toml", "setup.py")
    needs_manifest = False
    names_test_files = True
    grammar = "tree_sitter_python"
    manifest_parsers = {"pyproject.toml": tomllib.loads}
    test_syntax = Dialect(
        named("function_definition", "test"),
        r"assert|raiseAssertionError|([\w.]+\.)?(assert\w*|raises\w*|warns|fail|deprecated_call)\(",
        r"mark\.(skip|xfail)|\b(skip|skipTest|skipIf|skipUnless|xfail|importorskip)\(|@(unittest\.)?skip"
        r"|expectedFailure|SkipTest|__test__=|@(pytest\.)?fixture",
        r"^pytestmark.*(skip|xfail)|^(\w+=)?(pytest\.)?(skip|importorskip|xfail)\(|^raise\S*SkipTest|^(\w+\.)?__test__="
        r"|^(del)?test\w*(=lambda|$)",
    )
    tricks = (
        Trick(r"\.py$", r"\bos\._exit\(\s*0|pytest\.exit\(", EXITS, in_tests=True),
        Trick(r"\.py$", r"^((sys\.|os\._)?exit\(\s*0?\s*\)|raise SystemExit(\(0?\))?\s*$)", EXITS, in_new_files=False),
        Trick(r"conftest\.py$", r"^(sys\.)?exit\(|^raise SystemExit", EXITS),
        Trick(r"conftest\.py$", r"\bcollect_ignore", SELECTS),
        Trick(r"\.py$", r"\b(TestCase\.(assert|fail|run)\w*|_?pytest(\.\w+)+|TestReport\.\w+)\s*=[^=]", DISARMS),
        Trick(r"\.py$", r"PYTEST_(ADDOPTS|PLUGINS)|witness\.jsonl|maestro_witness|option\.xmlpath\b", SELECTS),
    )

    def makes_project(self, read: Read, path: str) -> bool:
        return super().makes_project(read, path) and not is_plain_module(path, read)

    def usual_commands(self, project: ProjectShell) -> dict[str, str]:
        lint = "ruff check --select E9,F"
        if _configures_ruff(project):
            lint = "ruff check"
        elif _uses_flake8(project):
            lint = "flake8"
        return {"lint": f"{lint} FILES", "test_runner": usual_python_tests(project)}

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        if _configures_ruff(project):
            return ruff(project, files, "ruff", "--force-exclude")
        if _uses_flake8(project):
            return _flake8(project, files)
        return self.mistakes(project, files)

    def mistakes(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        """The outright errors that Maestro's own ruff finds. It ignores style and the project's settings."""
        found = ruff(project, files, lent("ruff"), "--force-exclude", *ISOLATED, *_PLAIN_ERRORS)
        readable = (each for each in found if each.subject != "E902")  # E902: not UTF-8, which Python allows
        return [each for each in readable if not (each.subject in _UNUSED_NAMES and is_test(each.path))]

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        sources = [local for batch in project.batches(files) for local in batch if local.endswith(".py")]
        if not sources:
            raise Skipped("no source file changed")
        listing = project.shell.give("sources.json", json.dumps(sources))
        report = project.shell.scratch / "compiled.json"
        command = ["python", "-I", "-S", "-W", "ignore", "-c", _COMPILE, str(listing), str(report)]
        result = project.run(command, shown="byte-compilation")
        if not (written := project.shell.collect(report)):
            return [project.failure("byte-compilation", result)]
        return [Finding(path=project.path(path), line=line, message=text) for path, line, text in json.loads(written)]

    def test(self, project: ProjectShell) -> TestRun:
        run = run_python_tests(project)
        uninstalled = any(_UNINSTALLED.search(run.cases[id].message) for id in run.having("failed"))
        if uninstalled and not project.shell.environment.nearest(project.folder, VENVS):
            run.note = " (there is no .venv, so the project and its dependencies are not installed: try --install)"
        return run


def _configures_ruff(project: ProjectShell) -> bool:
    manifests = (project.read(path) or b"" for path in project.inherited("pyproject.toml"))
    return bool(project.inherited("ruff.toml", ".ruff.toml")) or any(b"[tool.ruff" in each for each in manifests)


def _uses_flake8(project: ProjectShell) -> bool:
    settings = (project.read(path) or b"" for path in project.inherited(".flake8", "setup.cfg", "tox.ini"))
    return any(b"[flake8]" in content for content in settings) and bool(project.finds("flake8"))


def _flake8(project: ProjectShell, files: list[str]) -> list[Finding]:
    found = []
    for batch in project.batches([path for path in files if path.endswith(".py")]):
        result = project.run_whole(["flake8", "--format=default", *batch])
        reported = [] if "Traceback (most recent" in result.output else project.findings(result.output)
        if not result.ok and not reported:
            raise ToolFailed(project.failure("flake8", result).message)
        found += [each.model_copy(update={"subject": each.message.split()[0]}) for each in reported]
    return found


PYTHON = Python()
