"""Runs what a project's tests need first: its migrations, and the steps that its CI takes before them."""

import re

from gates.core.test_results import Case, TestRun
from gates.languages.base.project_shell import ProjectShell
from gates.languages.node.package import builds_an_app, manifest, scripts
from gates.suites.failures import SCRIPT_SUFFIXES
from gates.suites.running import record_step
from gates.suites.steps import Step, step_in
from gates.suites.test_files import candidates

_OUTPUTS = ["dist", "build", "lib", "out"]
_BUILD = re.compile(r"(npm|yarn|pnpm|bun)( run)? build")


def prepare_for_tests(project: ProjectShell, is_node: bool, follows_ci: bool) -> dict[str, Case]:
    """Run the migrations and the steps that CI takes before the tests, and return those that failed.

    The caller runs the tests even so, as they may not need the failed step. `follows_ci` is false if the user has set
    the test command, and then only the migrations run.
    """
    run = TestRun()
    record_step(project, run, Step("", ".", name="the migration"), project.shell.migrate(project.timeout))
    for declared in project.shell.environment.declared.before_tests if follows_ci else ():
        step = step_in(declared.folder, declared.command)
        # Skip a build that the tests do not seem to use. It is run later if they fail without it.
        is_own_build = _BUILD.fullmatch(step.command) and step.folder == project.folder
        if is_own_build and is_node and not _is_workspace(project) and not uses_build_output(project, _OUTPUTS):
            continue
        if step.folder == "." or any(path.startswith(f"{step.folder}/") for path in project.files):
            # A CI step may reset a database, so it runs sealed, without the user's ports and variables.
            record_step(project, run, step, project.at(step.folder).run(step.command, sealed=True))
    return run.failed_steps


def uses_build_output(project: ProjectShell, folders: list[str]) -> bool:
    """Whether a Node project's tests seem to use what its build writes to these folders. An app's seldom do."""
    if builds_an_app(project):
        return False
    package = manifest(project.read, project.folder)
    script = scripts(project.read, project.folder).get("test", "")
    if "bin" in package or any(f"{folder}/" in script for folder in folders):
        return True
    forms = [rf"""["'`/]({"|".join(folders)})["'`/]""", r"""["'](\.\./?)+["']"""]  # an output folder, or `..`
    if name := package.get("name"):
        forms.append(rf"""["']{re.escape(str(name))}["'/]""")
    uses = re.compile("|".join(forms).encode(errors="replace"))
    return any(uses.search(project.read(path) or b"") for path in candidates(project, SCRIPT_SUFFIXES))


def _is_workspace(project: ProjectShell) -> bool:
    """Whether the project is a workspace root, whose build makes packages that its members import."""
    listed = re.search(rb"^packages:", project.read(project.path("pnpm-workspace.yaml")) or b"", re.M)
    return bool(listed) or "workspaces" in manifest(project.read, project.folder)
