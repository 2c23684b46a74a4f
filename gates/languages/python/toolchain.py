"""Python: ruff, byte-compilation and pytest."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files as package_files

from gates.core.result import Finding, Skipped
from gates.core.test_results import Case, TestRun
from gates.languages.base.junit import read_junit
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
from gates.languages.python.ruff import ISOLATED, ruff
from harness.environment.project_environment import VENVS, is_plain_module
from harness.sandbox.protocol import Result

_PLAIN_ERRORS = ("--select", "E9,F", "--ignore", "F403,F405", "--per-file-ignores", "__init__.py:F401")
"""For a project that has chosen no rules: mistakes, and no matters of style."""
_NO_TESTS = 5  # pytest's exit code
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+\(?\s*([\w, ]+)|import[ \t]+([\w.]+))", re.M)
_FOREIGN_FRAME = re.compile(r'^  File "(<frozen |.*(site-packages/|pytest_witness)).*\n(    .*\n)*', re.M)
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
    suffixes = (".py", ".pyi")
    manifests = ("pyproject.toml", "setup.py")
    needs_manifest = False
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
        Trick(r"\.py$", r"PYTEST_(ADDOPTS|PLUGINS)|witness\.jsonl|\bxmlpath\b", SELECTS),
    )

    def makes_project(self, read: Read, path: str) -> bool:
        return super().makes_project(read, path) and not is_plain_module(path, read)

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        configured = project.inherited("ruff.toml", ".ruff.toml") or any(
            b"[tool.ruff" in (project.read(path) or b"") for path in project.inherited("pyproject.toml")
        )
        found = ruff(project, files, "ruff", "--force-exclude", *(() if configured else (*ISOLATED, *_PLAIN_ERRORS)))
        return [each for each in found if configured or each.subject != "E902"]  # ruff reads only UTF-8; Python, more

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
        shell = project.shell
        report = project.shell.scratch / "pytest.xml"
        witness = shell.give("pytest_witness.py", package_files(__package__).joinpath("pytest_witness.py").read_text())
        shell.give("selection.json", json.dumps([id.removeprefix(f"{project.folder}/") for id in project.only]))
        result = project.run(
            ["python", str(witness), "-p", witness.stem, "-q", "--tb=short", "--maxfail=0", "--rootdir=."]
            + ["--continue-on-collection-errors", f"--junitxml={report}", "-o", "junit_family=xunit1"]
            + ["-o", f"cache_dir={shell.scratch}/pytest"]
            + [f"--ignore={project.local(folder)}" for folder in project.nested]
            + ["."] * (not _configures_pytest(project)),  # or the `testpaths` of a project around this one would apply
            {"MAESTRO_ORIGIN": str(shell.environment.origin), "MAESTRO_ROOT": str(shell.root)},
            shown="pytest",
        )
        result = replace(result, output=_FOREIGN_FRAME.sub("", result.output))
        written = shell.collect(report)
        notes = shell.collect(shell.scratch / "witness.jsonl") or b""
        if not written:
            ended = f"The process ended before pytest could report. Does something exit on import?\n{result.tail()}"
            return project.as_one_test("pytest", Result(1, ended) if result.exit_code in (0, _NO_TESTS) else result)
        run = read_junit(project, [written])
        if result.exit_code not in (0, 1, _NO_TESTS):
            return project.as_one_test("pytest", result)
        _correct(project, run, notes)
        for case in (run.cases[id] for id in run.having("failed")):
            case.related = sorted({*case.related, *_imported(project, case.path, case.message)} - {case.path})
            if _UNINSTALLED.search(case.message) and not shell.environment.nearest(project.folder, VENVS):
                run.note = " (there is no .venv, so the project and its dependencies are not installed: try --install)"
        return run if result.exit_code == _NO_TESTS else project.checked("pytest", run, result)


def _configures_pytest(project: ProjectShell) -> bool:
    shared = (project.read(project.path(name)) or b"" for name in ("pyproject.toml", "tox.ini", "setup.cfg"))
    own = project.has("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
    return own or any(re.search(rb"\[(tool[.:])?pytest", content) for content in shared)


def _correct(project: ProjectShell, run: TestRun, notes: bytes) -> None:
    """Fail the tests whose report is not what the witness saw."""
    seen: dict[str, str] = {}
    for event, test in map(json.loads, notes.splitlines()):
        local, _, name = test.partition("::")
        id = f"{project.path(local)}::{name}"
        seen[id] = seen.get(id, event) if event == "chosen" else event
    cut_short = len(run.cases) < len(seen)
    for id, event in seen.items():
        path = id.partition("::")[0]
        reported = run.cases.get(id)
        if reported and reported.outcome == "passed" and event != "returned":
            fact = "it raised an exception" if event == "raised" else "it never ran"
            run.cases[id] = Case(path=path, outcome="failed", message=f"{fact}, though a hook reported it as passed")
        elif not reported and cut_short:
            run.cases[id] = Case(path=path, outcome="failed", message="pytest was ended before this test had a result")


def _imported(project: ProjectShell, path: str, trace: str) -> Iterator[str]:
    """The project's modules that a file imports, and where one that the trace misses would be."""
    missing = tuple(name.replace(".", "/") for name in re.findall(r"No module named '([\w.]+)'", trace))
    for origin, names, plain in _IMPORT.findall(project.read(path) or b""):
        module = (origin or plain).decode().strip(".").replace(".", "/")
        for stem in (module, *(f"{module}/{name.strip()}" for name in names.decode().split(",") if name.strip())):
            places = [project.path(f"{root}/{stem}{end}") for root in (".", "src") for end in (".py", "/__init__.py")]
            yield from (place for place in places if place in project.files or stem.startswith(missing))


PYTHON = Python()
