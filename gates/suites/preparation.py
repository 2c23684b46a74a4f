"""Runs what a project's tests need first: its migrations, and the steps that its CI takes before them."""

import re

from gates.core.test_results import Case, TestRun
from gates.languages.base.project_shell import ProjectShell
from gates.languages.node.package import builds_an_app
from gates.suites.running import record_step
from gates.suites.steps import Step, step_in

_BUILD = re.compile(r"(npm|yarn|pnpm|bun)( run)? build")


def prepare_for_tests(project: ProjectShell) -> dict[str, Case]:
    """Returns the steps that failed. The tests are tried all the same, as they may not need that step."""
    run = TestRun()
    record_step(project, run, Step("", ".", name="the migration"), project.shell.migrate(project.timeout))
    for declared in project.shell.environment.declared.before_tests:
        step = step_in(declared.folder, declared.command)
        # An app's own tests seldom need its production build. If they fail for want of it, it is made then.
        if _BUILD.fullmatch(step.command) and step.folder == project.folder and builds_an_app(project):
            continue
        if step.folder == "." or any(path.startswith(f"{step.folder}/") for path in project.files):
            record_step(project, run, step, project.at(step.folder).run(step.command))
    return run.failed_steps
