"""Gets per-test results out of the runner that a `test` script ends in."""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path

from gates.core.test_results import Case, Outcome, TestRun
from gates.languages.base.project_shell import ProjectShell

_IMPORT = re.compile(rb"""(?:from|import|require)\s*\(?\s*["'](\.[^"']*)["']""")
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_ALWAYS_TRUE = r"(?:true|:|exit(?: 0)?|echo\b[^&|;]*|node (?:-e|--eval) +[\"']+(?:process\.exit\(0?\))?[\"']+)"
_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}

Options = tuple[list[str], dict[str, str]]  # arguments and variables


@dataclass(frozen=True)
class Runner:
    pattern: str
    options: Callable[[ProjectShell, Path], Options]  # that make it write a report to this file
    read: Callable[[ProjectShell, bytes, str], TestRun]
    always_reports: bool = True  # even where there is no test


def runner_of(script: str, scripts: dict[str, str]) -> Runner | None:
    """Arguments after `--` reach only the last command. Node's own runner is told through the environment."""
    last = re.split(r"&&|\|\||;|\|", script)[-1]
    called = " ".join(scripts.get(name, "") for name in re.findall(r"\brun ([\w:-]+)", script))
    if re.search(_NODE.pattern, f"{script} {called}") and "--test-reporter" not in f"{script} {called}":
        return _NODE
    return next((runner for runner in _BY_ARGUMENTS if re.search(runner.pattern, last)), None)


def cannot_fail(script: str) -> bool:
    """Whether it runs nothing, or ends in success whatever happened."""
    nothing = rf"\s*{_ALWAYS_TRUE}\s*(?:(?:&&|;)\s*{_ALWAYS_TRUE}\s*)*(?:#.*)?"
    return bool(re.fullmatch(nothing, script) or re.search(rf"(?:\|\||;)\s*{_ALWAYS_TRUE}\s*$", script))


def _node_options(project: ProjectShell, report: Path) -> Options:
    reporter = project.shell.give("reporter.mjs", package_files(__package__).joinpath("node-reporter.mjs").read_text())
    return [], {"NODE_OPTIONS": f'--test-reporter="{reporter}"', "MAESTRO_TEST_REPORT": str(report)}


def _node_run(project: ProjectShell, report: bytes, output: str) -> TestRun:
    run = TestRun()
    for test in map(json.loads, report.splitlines()):
        path = project.path(test["file"].removeprefix("file://"))
        if project.path(test["names"][0]) != path:
            id = f"{path}::{' > '.join(test['names'])}"
            run.add(id, _case(project, path, test["line"], test["outcome"], test["message"]))
        elif test["outcome"] == "failed":  # the file did not load. One that loads and holds no test proves nothing.
            run.add(path, _case(project, path, 0, "failed", output))
    return run


def _jest_run(project: ProjectShell, report: bytes, output: str) -> TestRun:
    """vitest writes the same form."""
    run = TestRun()
    for file in json.loads(report or b"{}").get("testResults", []):
        path = project.path(file["name"])
        for test in file["assertionResults"]:
            line = (test.get("location") or {}).get("line", 0)
            trace = "\n".join(test.get("failureMessages") or [])
            name = " > ".join([*test["ancestorTitles"], test["title"]])
            run.add(f"{path}::{name}", _case(project, path, line, _OUTCOMES.get(test["status"], "skipped"), trace))
        if file["status"] == "failed" and not any(test["status"] == "failed" for test in file["assertionResults"]):
            run.add(path, _case(project, path, 0, "failed", file["message"]))
    return run


def _mocha_run(project: ProjectShell, report: bytes, output: str) -> TestRun:
    run = TestRun()
    results = json.loads(report or b"{}")
    groups: dict[str, Outcome] = {"passes": "passed", "failures": "failed", "pending": "skipped"}
    for group, outcome in groups.items():
        for test in results.get(group, []):
            path = project.path(test.get("file") or ".")
            trace = test["err"].get("stack", "")
            run.add(f"{path}::{test['fullTitle']}", _case(project, path, 0, outcome, trace))
    return run


def _case(project: ProjectShell, path: str, line: int, outcome: Outcome, trace: str) -> Case:
    if outcome != "failed":
        return Case(path=path, outcome=outcome)
    folder = posixpath.dirname(path)
    places = project.places(trace)
    imported = [
        posixpath.normpath(posixpath.join(folder, name.decode())) for name in _IMPORT.findall(project.read(path) or b"")
    ]
    resolved = [next((name + end for end in _SUFFIXES if name + end in project.files), name) for name in imported]
    stated = [line for line in trace.splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    return Case(
        path=path,
        line=line or next((number for other, number in places if other == path), 0),
        outcome=outcome,
        message="\n".join(stated[:15])[:1000],
        related=sorted({*resolved, *(other for other, _ in places)} - {path}),
    )


_NODE = Runner(r"\b(node|tsx)\b[^&|;]* --test\b(?!-)", _node_options, _node_run, always_reports=False)
_BY_ARGUMENTS = [
    Runner(r"\bvitest\b", lambda _, report: (["--reporter=json", f"--outputFile={report}"], {}), _jest_run),
    Runner(
        r"\b(jest|react-scripts test)\b",
        lambda _, report: (["--json", f"--outputFile={report}", "--testLocationInResults"], {}),
        _jest_run,
    ),
    Runner(
        r"\bmocha\b",  # of two reporters it takes the last
        lambda _, report: (["--reporter", "json", "--reporter-option", f"output={report}"], {}),
        _mocha_run,
    ),
]
