"""Runs one step with hooks that make any known test runner in it report each test, and reads what they wrote."""

import json
import os
import re
import shlex
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gates.core.test_results import Case
from gates.languages.base.junit import read_junit
from gates.languages.base.project_shell import ProjectShell
from gates.suites.failures import SCRIPT_SUFFIXES, failed_case
from gates.suites.steps import Step, is_simple
from gates.suites.test_files import candidates, holding_tests
from harness.sandbox.protocol import Result

NODE_TEST = re.compile(r"\b(node|tsx)\b[^&|;]* --test\b(?!-)")
_BUN_TEST = re.compile(r"\bbun( --?\S+)* test\b(?![:-])")
_BUN_UNLOADED = re.compile(r"^(\S+):\n+# Unhandled error between tests\n-+\n(.*?)\n-+$", re.M | re.S)
_NO_TEST = re.compile(r'outside its tests$|" hook\b|^tearDown\w+ \(')  # names of failures outside any test
_HOOKS = Path(__file__).with_name("hooks")
_LOG = "witness.jsonl"
_POLL_SECONDS = 0.5
_FOREIGN_FRAME = re.compile(r'^  File "(<frozen |<string>|.*(site-packages/|/maestro_)).*\n(    .*\n)*', re.M)


class _Note(BaseModel):
    event: Literal["start", "end", "chosen", "raised", "returned", "result"]
    file: str = ""
    name: str = ""  # empty for a file that did not load
    outcome: Literal["passed", "failed", "skipped"] = "failed"
    trace: str = ""
    line: int = 0
    watched: bool = False  # whether a "raised" or "returned" note should exist for this test


@dataclass(frozen=True)
class Observed:
    result: Result
    cases: list[tuple[str, Case]]  # with their ids, in order
    started: int  # how many runners began
    ended: int  # how many of them came to their end
    names_its_tests: bool = False  # whether the runner listed its tests before running them

    @property
    def saw_a_runner(self) -> bool:
        return bool(self.started or self.cases)


def observe(project: ProjectShell, step: Step, languages: tuple[str, ...], passed: int) -> Observed:
    """Run one step with the hooks installed, and return its exit status and per-test results.

    `languages` holds `python`, `node` or both, and chooses the hooks. `passed` is how many tests passed in earlier
    steps, for progress reports.
    """
    shell = project.shell
    log = shell.scratch / _LOG
    junit = shell.scratch / "bun.xml"
    log.unlink(missing_ok=True)
    hooks = _copy_hooks(project, log)
    with _watching(project, log, passed):
        exports = []
        command = step.command
        if "python" in languages:
            exports.append(f"export PYTHONPATH={shlex.quote(str(hooks))}${{PYTHONPATH:+:$PYTHONPATH}}")
            command = re.sub(r"(?<![\w$])PYTHONPATH=", lambda _: f"PYTHONPATH={shlex.quote(str(hooks))}:", command)
        if "node" in languages:
            options = shlex.quote(_node_options(step, hooks))
            exports.append(f'export NODE_OPTIONS={options}" $NODE_OPTIONS"')
            command = _keeping_node_options(command, options) + _bun_options(project, step, junit)
        variables = {"MAESTRO_ORIGIN": str(shell.environment.origin), "MAESTRO_ROOT": str(shell.root)}
        result = project.at(step.folder).run("\n".join([*exports, command]), variables, shown=step.text)
    result = replace(result, output=_FOREIGN_FRAME.sub("", result.output))
    if report := shell.collect(junit):
        return Observed(result, _bun_cases(project.at(step.folder), report, result), 1, 1)
    notes = list(_notes(shell.collect(log) or b""))
    events = [note.event for note in notes]
    cases = list(_cases(project, notes))
    if not cases and not result.ok and re.search(rf"Failed to load.*{re.escape(str(hooks))}", result.output):
        # The runner could not load our reporter, so run the step again without hooks.
        return Observed(project.at(step.folder).run(step.command, shown=step.text), [], 0, 0)
    return Observed(result, cases, events.count("start"), events.count("end"), "chosen" in events)


def _copy_hooks(project: ProjectShell, log: Path) -> Path:
    """Copy the hooks and their settings to a new folder, and return it.

    The folder is not removed afterwards, because a later `coverage report` looks for its files.
    """
    root = project.shell.root
    # The path includes node_modules because Vite refuses other files from outside the project.
    folder = Path(tempfile.mkdtemp(prefix="hooks-", dir=project.shell.scratch), "node_modules", "maestro")
    shutil.copytree(_HOOKS, folder, ignore=shutil.ignore_patterns("__pycache__", "*.toml"))
    only = [(str(root / path), name) for id in project.only for path, name in _selectors(id)]
    others = sorted(set(candidates(project, SCRIPT_SUFFIXES)) - set(project.selected_files)) if only else []
    unwanted = [str(root / path) for path in holding_tests(project, others)]
    settings = {"log": str(log), "only": only, "unwanted": unwanted, "preload": _preload(folder)}
    (folder / "settings.json").write_text(json.dumps(settings))
    return folder


def _selectors(id: str) -> set[tuple[str, str]]:
    """The (file, name) pairs by which a runner may know this test. An empty name selects the whole file."""
    path, _, name = id.partition("::")
    if _NO_TEST.search(name):
        return {(path, "")}
    return {(path, name), (path, re.sub(r" \(\d+\)$", "", name))}  # tests that share a name are numbered


def _preload(hooks: Path) -> str:
    """Node before 12 takes quotes in NODE_OPTIONS for a part of the path, so there are none unless they are needed."""
    path = str(hooks / "preload.cjs")
    return f'--require "{path}"' if re.search(r"\s", path) else f"--require {path}"


def _node_options(step: Step, hooks: Path) -> str:
    """The NODE_OPTIONS that load the hooks.

    `node --test` accepts a reporter only at start-up, and needs a destination for each of its reporters.
    """
    if not NODE_TEST.search(step.text):
        return _preload(hooks)
    undirected = len(re.findall(r"--test-reporter[= ]", step.text)) - step.text.count("--test-reporter-destination")
    destinations = ["--test-reporter-destination=stdout" for _ in range(1 + undirected)]
    return " ".join([_preload(hooks), f'--test-reporter="{hooks / "node-reporter.mjs"}"', *destinations])


def sets_node_options(command: str) -> bool:
    return "NODE_OPTIONS=" in command


def _keeping_node_options(command: str, options: str) -> str:
    """The command with `options` added wherever it sets NODE_OPTIONS, which would otherwise drop the hooks."""
    return re.sub(r"(?<![\w$])NODE_OPTIONS=", lambda _: f"NODE_OPTIONS={options}' '", command)


def _bun_options(project: ProjectShell, step: Step, report: Path) -> str:
    """The options that make a `bun test` step write JUnit XML, since bun does not load Node's hooks."""
    if not _BUN_TEST.search(step.text) or not is_simple(step.text):
        return ""
    files = map(project.at(step.folder).local, project.selected_files)
    return " " + shlex.join(["--reporter=junit", f"--reporter-outfile={report}", *files])


def _bun_cases(project: ProjectShell, report: bytes, result: Result) -> list[tuple[str, Case]]:
    """The cases in bun's report, plus any file that did not load, which older versions name only in their output."""
    run = read_junit(project, [report])
    cases = {id.removesuffix("::(unhandled error)"): case for id, case in run.cases.items()}
    ran = {case.path for case in cases.values()}
    for local, said in _BUN_UNLOADED.findall(result.output):
        if (path := project.path(local)) not in ran:
            cases[path] = failed_case(project, path, said)
    return list(cases.items())


@contextmanager
def _watching(project: ProjectShell, log: Path, passed: int) -> Iterator[None]:
    """Tell `project.on_progress` twice a second how many tests have passed so far."""
    done = threading.Event()

    def watch() -> None:
        nonlocal passed
        position = 0
        while not done.wait(_POLL_SECONDS):
            # The flags guard against a link or a pipe that a command may have put in the log's place.
            with suppress(OSError), os.fdopen(os.open(log, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                file.seek(position)
                lines = (file.read(2**22) or b"").rpartition(b"\n")
                position += len(lines[0] + lines[1])
                passed += sum(note.outcome == "passed" for note in _notes(lines[0]))
            project.on_progress(passed)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _notes(log: bytes) -> Iterator[_Note]:
    for line in log.splitlines():
        # Go through json first: JavaScript may write half of a surrogate pair, which pydantic cannot read.
        with suppress(ValueError, ValidationError):
            yield _Note.model_validate_json(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))


def _cases(project: ProjectShell, notes: list[_Note]) -> Iterator[tuple[str, Case]]:
    """Each test's id and result, from the hooks' notes.

    A test counts as failed if it was reported as passed though it raised or never ran, or if it was chosen and never
    got a result.
    """
    chosen: dict[str, str] = {}  # the file of each test that was to run
    calls: dict[str, str] = {}  # how each test's last call ended
    reported = set()
    for note in notes:
        path = project.path(note.file)
        id = f"{path}::{note.name}" if note.name else path
        if note.event == "chosen":
            chosen[id] = path
        elif note.event in ("raised", "returned"):
            calls[id] = note.event
        elif note.event == "result":
            reported.add(id)
            if note.outcome == "failed":
                yield id, failed_case(project, path, note.trace, note.line)
            elif note.outcome == "passed" and note.watched and calls.get(id) != "returned":
                fact = "it raised an exception" if id in calls else "it never ran"
                yield id, Case(path=path, outcome="failed", message=f"{fact}, though a hook reported it as passed")
            else:
                yield id, Case(path=path, outcome=note.outcome)
    for id, path in chosen.items():
        if id not in reported:
            yield id, Case(path=path, outcome="failed", message="the runner was ended before this test had a result")
