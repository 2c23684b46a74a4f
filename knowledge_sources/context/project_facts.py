"""What Maestro knows about running the project, so that an agent need not spend steps on finding it out."""

from collections.abc import Callable, Iterator
from functools import cache

from gates.core.checkout import Checkout
from gates.core.projects import Project
from harness.actions.harness import Harness
from harness.environment.app.session import STUB_PROGRAM
from knowledge_sources.app.readiness import readiness
from knowledge_sources.app.stubs import stubs_for
from knowledge_sources.prompting import cut, render
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.baseline import preflight_is_running

_PROJECTS = 6
_FAILURES = 10
_SUBJECTS = 4
_GATES = {"test_runner": "tests", "lint": "lint", "build_check": "build"}


def project_facts(work: Work, harness: Harness, commit: str) -> str:
    """The facts as a part of a prompt. Nothing is run: times and failures are left out until they are known."""
    declared = harness.shell.environment.declared
    with work.gate_environment.checkout(commit) as checkout:
        checkout.open_shell = lambda: harness.shell  # so that the tree is not laid out a second time
        projects = {str(each): list(_about(work, checkout, each)) for each in checkout.projects[:_PROJECTS]}
        failing = _failing(checkout)
    return render(
        "project_facts",
        projects={name: lines for name, lines in projects.items() if lines},
        failing=failing,
        tools=[f"{name} {fact.value}".strip() for name, fact in declared.tools.items()],
        services=harness.shell.services.supplied,
        app=None if readiness(work).no_app else work.gate_environment.app,
        start_failure=readiness(work).start_failure,
        stub_program=STUB_PROGRAM if stubs_for(work) else "",
        human_gates=[gate.action_pattern for gate in harness.validator.policy.gates],
        subjects=work.run.commit_subjects[:_SUBJECTS],
        seconds=work.settings.command_timeout,
    )


def _about(work: Work, checkout: Checkout, project: Project) -> Iterator[str]:
    for gate, title in _GATES.items():
        if work.settings.qa_gates.enabled(gate) and (command := checkout.usual_command(project, gate)):
            seconds = checkout.usual_seconds(project, gate)
            yield f"{title}: `{command}`" + (f" ({seconds:.0f} s)" if seconds else "")


def late_failures(work: Work, commit: str) -> Callable[[], list[str]]:
    """For a job that starts while the base's tests still run: a function that says which failed, once they have ended.

    Its lines are those of `project_facts`.
    """

    @cache
    def failing() -> list[str]:
        with work.gate_environment.checkout(commit) as checkout:
            return _failing(checkout)

    awaited = preflight_is_running(work)

    def look() -> list[str]:
        nonlocal awaited
        awaited = awaited and preflight_is_running(work)
        return [] if awaited else failing()

    return look if awaited else list


def _failing(checkout: Checkout) -> list[str]:
    lines = []
    for project in checkout.projects[:_PROJECTS]:
        if (run := checkout.known_tests(project)) and (failed := run.having("failed")):
            more = f", and {len(failed) - _FAILURES} more" if len(failed) > _FAILURES else ""
            lines.append(cut(f"- Tests of {project} that fail already: {', '.join(failed[:_FAILURES])}{more}", 1500))
    return lines
