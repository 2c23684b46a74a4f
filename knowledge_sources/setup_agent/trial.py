"""Tries proposed settings on a clean checkout of the base."""

from pathlib import Path, PurePosixPath

from blackboard.errors import DiskFull, InfrastructureError, UsageError
from gates.core.checkout import Checkout
from gates.core.projects import Project
from gates.core.test_results import TestRun
from harness.environment.services.supply import supply
from harness.git.test_paths import is_test
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.baseline import planned_projects, run_tests

_RUNNER_FILES = ("pytest.ini", "tox.ini", "setup.cfg", "sitecustomize.py", "jest.config", "vitest.config", ".mocharc")


def why_settings_fail(work: Work) -> str:
    """Why the tests do not run under the settings of `work`. Empty if all run as they are committed, and some pass.

    That must hold of each project that the user's plan names, or with no such plan of some project.
    """
    try:
        environment = work.environment(work.run.base)
        supply(environment.declared.services, work.sandbox)
    except DiskFull:
        raise
    except (UsageError, InfrastructureError) as error:
        return str(error)
    for path in environment.generated:
        if is_test(path) or PurePosixPath(path).name.startswith(_RUNNER_FILES):
            return f"`setup` made {path}, which would change the tests or how they are chosen."
    with work.gate_environment.checkout(work.run.base) as base:
        planned = [project for project in planned_projects(work, base) if run_tests(base, project) != (TestRun(), "")]
        faults = {project: _fault(base, project) for project in planned or base.projects}
    if not faults:
        return "No project was found, and no test command is set."
    if not planned and not all(faults.values()):
        return ""
    return "\n\n".join(f"{project}: {fault}" for project, fault in faults.items() if fault)


def _fault(base: Checkout, project: Project) -> str:
    run, cause = run_tests(base, project)
    if cause:
        return cause
    if not run.having("passed"):
        return "No test passed."
    if not run.itemised:
        return "The test command gives no result for each test, so nothing shows that they all ran."
    if unrun := base.files_not_run(project, run):
        return f"These test files did not run: {', '.join(unrun[:20])}."
    for path in filter(is_test, base.files):
        file = base.root / path
        content = base.read(path)
        if content is not None and not content.startswith(b"version https://") and not _holds(file, content):
            return f"The run changed {path}. Tests must run as they are committed."
    return ""


def _holds(file: Path, content: bytes) -> bool:
    return file.is_file() and not file.is_symlink() and file.read_bytes() == content
