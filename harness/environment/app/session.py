"""Visits the app. It, its services and the browser live in one command of the sandbox, and end with it."""

import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from blackboard.home import home_folder
from harness.environment.app.chromium import BROWSER_FIX, browser_files, find_browser, playwright_folders
from harness.environment.app.visit import StubAnswer, Visit, VisitPlan, Walk
from harness.environment.declared.description import DeclaredApp
from harness.environment.host_tools import host_tools
from harness.environment.shell import Shell
from harness.sandbox.protocol import Result

STUB_PROGRAM = "contract-stub"

_PLAYER = Path(__file__).with_name("player")
_START_PLAYER = "import sys; sys.path += sys.argv[3:]; from player.main import main; main(*sys.argv[1:3])"
_SECONDS_EACH = 45  # for each step and request, beside the wait that the user has set


def visit_app(shell: Shell, app: DeclaredApp, plan: VisitPlan) -> Visit:
    """Start the app on the shell's tree, and carry out the plan.

    An app that was only detected may migrate a database as it starts, so it gets no port or variable of the user's.
    """
    wants_browser = plan.launches_browser or bool(plan.steps)
    browser = find_browser() if wants_browser else None
    no_browser = f"This machine has no browser. {BROWSER_FIX}" if wants_browser and not browser else ""
    if no_browser and plan.steps:
        return Visit(browser_failure=no_browser)
    shell.visible += [_PLAYER, *playwright_folders(), *browser_files(browser)] if browser else [_PLAYER]
    processes = [shell.launch_of(each.command, each.folder) for each in app.processes]
    order = app.model_dump() | plan.model_dump() | {"processes": processes, "browser": browser and str(browser)}
    report_file = shell.scratch / "visit-report.json"
    files = [shell.give("visit-plan.json", json.dumps(order)), report_file]
    import_path = dict.fromkeys(folder.parent for folder in (_PLAYER, *playwright_folders()))
    command = [*_python(), "-c", _START_PLAYER, *map(str, [*files, *import_path])]
    seconds = app.timeout + (len(plan.steps) + len(plan.requests) + 2) * (_SECONDS_EACH + app.step_timeout)
    with _turn(shell):
        result = shell.run(command, timeout=seconds, sealed=not app.is_configured)
    visit = _read_report(shell.collect(report_file), result)
    if visit.browser_failure:
        visit.browser_failure = f"{browser} does not run in the sandbox: {visit.browser_failure}\n{BROWSER_FIX}"
    elif plan.steps and visit.started and not visit.walk:
        visit.walk = Walk(failure=f"The walk-through did not finish: it ended with {result.ending}.")
    visit.browser_failure = visit.browser_failure or no_browser
    return visit


def add_stub_program(shell: Shell, stubs: list[StubAnswer], port: int) -> None:
    """Give the shell's commands a program that serves these answers, by default on this port."""
    file = shell.give("contract-stub.json", json.dumps([each.model_dump(mode="json") for each in stubs]))
    program = shell.give("contract-stub.py", (_PLAYER / "stub.py").read_text())
    shell.add_program(STUB_PROGRAM, [*_python(), str(program), str(file), str(port)])


def _python() -> list[str]:
    """Maestro's own version of Python, untouched by the project's packages and variables."""
    return [str(host_tools().default_python / "bin" / "python"), "-I", "-S", "-B"]


def _turn(shell: Shell) -> AbstractContextManager[object]:
    """With no sandbox the app's ports are this machine's, so visits take turns."""
    return nullcontext() if shell.sandbox.confines else FileLock(home_folder("services") / "app.lock")


def _read_report(report: bytes | None, result: Result) -> Visit:
    try:
        # Python's own parser takes half a surrogate pair, which a page can hold and no stream can.
        text = json.dumps(json.loads(report or b""), ensure_ascii=False).encode(errors="replace")
        visit = Visit.model_validate_json(text)
    except (ValueError, ValidationError):
        visit = Visit()
    visit.output = result.output
    if not (visit.started or visit.start_failure or visit.obstacle):
        visit.start_failure = f"Its command ended with {result.ending}."
    return visit
