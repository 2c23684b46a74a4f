"""Finds out, once for a run, whether the app starts on the base and whether a browser can open it."""

from pydantic import BaseModel

from blackboard.errors import UsageError
from gates.app.runner import AppRunner
from gates.core.checkout import cached
from gates.core.result import Unfinished
from harness.environment.app.visit import VisitPlan
from knowledge_sources.runtime.work import Work

APP_FIX = "Set `app: {start: COMMAND, url: ADDRESS}` in the config, with the `env` and `services` that it needs."


class Readiness(BaseModel):
    no_app: str = ""  # why the run goes without an app
    start_failure: str = ""  # on the base. A configured app is still tried, as the run may be what makes it start.
    no_browser: str = ""

    @property
    def can_browse(self) -> bool:
        return not self.no_app and not self.no_browser


def readiness(work: Work) -> Readiness:
    if app := work.gate_environment.app:
        runner = AppRunner(work.gate_environment, app)
        return cached(work.gate_environment.cache, f"app on {work.run.base}", Readiness, lambda: _try(work, runner))
    if work.dependencies.declared.app:
        return Readiness(no_app="An app that was only detected is started only in a sandbox.")
    return Readiness(no_app="No app was detected." if work.settings.app.enabled else "The config turns the app off.")


def check_app(work: Work) -> list[str]:
    """What the user should hear at the start. Raises UsageError if a walk-through of theirs could never be played."""
    has_walks = work.run.user_planned and any(requirement.walk_throughs for requirement in work.board.tree())
    if not has_walks and not work.dependencies.declared.app:
        return []
    found = readiness(work)
    no_app = found.no_app and f"{found.no_app}\n{APP_FIX}"
    if has_walks and not found.can_browse:
        raise UsageError(f"The plan has a `browse` criterion, which cannot be run. {no_app or found.no_browser}")
    notices = [
        no_app and f"The run goes on without the app. {no_app}",
        found.start_failure and f"{found.start_failure}\nUnless this run is to fix that: {APP_FIX}",
        found.no_browser and f"The run goes on without walk-throughs and screenshots. {found.no_browser}",
    ]
    return list(filter(None, notices))


def _try(work: Work, runner: AppRunner) -> Readiness:
    try:
        with work.gate_environment.checkout(work.run.base) as base:
            visited = runner.visit(base, VisitPlan(launches_browser=True))
    except Unfinished as obstacle:
        return Readiness(no_app=str(obstacle))
    failure = visited.start.failure and f"The app ({runner.app}) does not start on the base. {visited.start.failure}"
    if failure and not runner.app.is_configured:
        return Readiness(no_app=failure)
    return Readiness(start_failure=failure, no_browser=visited.visit.browser_failure)
