"""What Maestro knows about running the project, so that an agent need not spend steps on finding it out."""

from collections.abc import Callable, Iterator
from functools import cache

from gates.core.checkout import Checkout
from gates.core.projects import Project
from gates.core.runtime_version import runtime_version
from harness.actions.harness import Harness
from harness.environment.app.session import STUB_PROGRAM
from knowledge_sources.app.readiness import readiness
from knowledge_sources.app.stubs import stubs_for
from knowledge_sources.context.relevance import is_side_material
from knowledge_sources.prompting import cut, render
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.baseline import preflight_is_running

_PROJECTS = 6
_FAILURES = 10
_SUBJECTS = 4
_RUNTIMES = ("python", "nodejs")  # Their declared versions are often ranges.
_GATES = {"test_runner": "tests", "lint": "lint", "build_check": "build"}


def project_facts(work: Work, harness: Harness, commit: str) -> str:
    """The facts as a part of a prompt. No test is run: times and failures are left out until they are known."""
    declared = harness.shell.environment.declared
    gates = work.gate_environment
    with gates.checkout(commit) as checkout, gates.checkout(commit) as clean:
        checkout.open_shell = lambda: harness.shell  # so that the tree is not laid out a second time
        versions = {each: runtime_version(clean, each, gates.cache) for each in _worth_naming(checkout)}
        projects = {_title(each, version): list(_about(work, checkout, each)) for each, version in versions.items()}
        failing = _failing(checkout)
    return render(
        "project_facts",
        projects={name: lines for name, lines in projects.items() if lines},
        failing=failing,
        tools=[f"{name} {fact.value}".strip() for name, fact in declared.tools.items() if name not in _RUNTIMES],
        services=harness.shell.services.supplied,
        app=None if readiness(work).no_app else work.gate_environment.app,
        start_failure=readiness(work).start_failure,
        stub_program=STUB_PROGRAM if stubs_for(work) else "",
        human_gates=[gate.action_pattern for gate in harness.validator.policy.gates],
        subjects=work.run.commit_subjects[:_SUBJECTS],
        seconds=work.settings.command_timeout,
    )


def _worth_naming(checkout: Checkout) -> list[Project]:
    """The projects, without examples and the like that have no tests."""
    main = [each for each in checkout.projects if not is_side_material(f"{each.folder}/") or checkout.has_tests(each)]
    return (main or checkout.projects)[:_PROJECTS]


def _title(project: Project, version: str) -> str:
    return f"{project} (version {version})" if version else str(project)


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
    for project in checkout.projects:
        if (run := checkout.known_tests(project)) and (failed := run.having("failed")):
            more = f", and {len(failed) - _FAILURES} more" if len(failed) > _FAILURES else ""
            lines.append(cut(f"- Tests of {project} that fail already: {', '.join(failed[:_FAILURES])}{more}", 1500))
    return lines[:_PROJECTS]
