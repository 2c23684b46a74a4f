"""What Maestro knows about running the project, so that an agent need not spend steps on finding it out."""

from collections.abc import Iterator

from gates.core.checkout import Checkout
from gates.core.projects import Project
from gates.core.runtime_version import runtime_version
from harness.actions.harness import Harness
from harness.environment.app.session import STUB_PROGRAM
from knowledge_sources.app.readiness import readiness
from knowledge_sources.app.stubs import stubs_for
from knowledge_sources.context.old_failures import OldFailures
from knowledge_sources.context.relevance import is_side_material
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work

_PROJECTS = 6
_SUBJECTS = 4
_LANGUAGES = {"nodejs": "node"}  # by the tool's name, where that differs
_GATES = {"test_runner": "tests", "lint": "lint", "build_check": "build"}


def project_facts(work: Work, harness: Harness, commit: str) -> str:
    """The facts as a part of a prompt. No test is run: times and failures are left out until they are known."""
    declared = harness.shell.environment.declared
    gates = work.gate_environment
    with gates.checkout(commit) as checkout, gates.checkout(commit) as clean:
        checkout.open_shell = lambda: harness.shell  # so that the tree is not laid out a second time
        versions = {each: runtime_version(clean, each, gates.cache) for each in _worth_naming(checkout)}
        projects = {_title(each, version): list(_about(work, checkout, each)) for each, version in versions.items()}
        failing = OldFailures(checkout)()
    exact = {each.toolchain.name for each, version in versions.items() if version}  # A declared one may be a range.
    tools = {name: fact for name, fact in declared.tools.items() if _LANGUAGES.get(name, name) not in exact}
    return render(
        "project_facts",
        projects={name: lines for name, lines in projects.items() if lines},
        failing=failing,
        tools=[f"{name} {fact.value}".strip() for name, fact in tools.items()],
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
