"""Starts the app on a clean checkout, with fresh services, and remembers on which trees it starts."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from gates.app.gate import APP
from gates.app.masking import Mask
from gates.core.checkout import Checkout
from gates.core.context import GateContext, GateEnvironment
from gates.core.result import Stopped, Unfinished
from gates.languages.base.project_shell import ProjectShell
from gates.suites.preparation import prepare_for_tests
from harness.environment.app.session import visit_app
from harness.environment.app.visit import Visit, VisitPlan
from harness.environment.declared.description import DeclaredApp

_OUTPUT_CHARACTERS = 3000


class Start(BaseModel):
    failure: str = ""  # with the end of the app's output
    related: list[str] = []  # the files that the output points at


@dataclass(frozen=True)
class Visited:
    visit: Visit
    mask: Mask  # for any text that is taken from the visit
    start: Start
    output: str  # the end of the app's, masked


@dataclass(frozen=True)
class AppRunner:
    environment: GateEnvironment
    app: DeclaredApp

    @classmethod
    def of(cls, ctx: GateContext) -> Self | None:
        """None if there is no app. One that was only detected counts if it starts on the run's base."""
        if not (app := ctx.environment.app):
            return None
        runner = cls(ctx.environment, app)
        return runner if app.is_configured or not runner.start(ctx.first or ctx.base or ctx.head).failure else None

    def start(self, checkout: Checkout, afresh: bool = False) -> Start:
        """Whether the app starts on this tree, as the last visit found unless it is to be tried `afresh`."""
        stored = None if afresh else self.environment.cache.get(_key(checkout))
        return Start.model_validate_json(stored) if stored else self.visit(checkout, VisitPlan()).start

    def visit(self, checkout: Checkout, plan: VisitPlan) -> Visited:
        """Raises Unfinished if this machine is in the way, which says nothing about the tree."""
        shell = checkout.open_shell()
        timeout = self.environment.settings.timeout_of(APP)
        project_shell = ProjectShell(shell, ".", checkout.file_set, checkout.read, [], timeout, APP)
        try:
            failed_steps = prepare_for_tests(project_shell, is_node=False, follows_ci=True)
        except Stopped as cause:
            visit = Visit(start_failure=str(cause))
        else:
            visit = visit_app(shell, self.app, plan)
            visit.output = "\n".join(
                [*(f"{name}: {case.message}" for name, case in failed_steps.items()), visit.output]
            )
        if obstacle := visit.obstacle or (plan.steps and visit.browser_failure):
            raise Unfinished(obstacle)
        mask = Mask.of(visit, plan, {name: fact.value for name, fact in shell.environment.declared.env.items()})
        output = mask(visit.output.strip()[-10 * _OUTPUT_CHARACTERS :])[-_OUTPUT_CHARACTERS:]
        start = Start()
        if not visit.started:
            start.failure = f"{mask(visit.start_failure)}\n{output}".strip()
            start.related = list(dict.fromkeys(path for path, _ in project_shell.places(visit.output)))
        self.environment.cache[_key(checkout)] = start.model_dump_json()
        return Visited(visit, mask, start, output)


def _key(checkout: Checkout) -> str:
    return f"app starts {checkout.id}"
