"""Reads a suite's failures to tell faults in the code from a missing build, dependency or service."""

import posixpath
import re

from gates.core.result import counted
from gates.core.test_results import TestRun
from gates.languages.base.project_shell import ProjectShell

_MISSING_FILE = re.compile(
    r"ENOENT|No such file|FileNotFound|TemplateNotFound|TemplateDoesNotExist|[Dd]irectory .* (does not|doesn't) exist"
)
_BUILD_OUTPUT = re.compile(r"""["'`/](dist|build|out|\.next)["'`/]""")
_UNRESOLVED = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve (?:import|entry for package)|load url))"""
    r""" ["']?([^"'\s]+)"""
)
_UNREACHABLE = re.compile(
    r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|[Cc]onnection ?[Rr]efused|ConnectionError|OperationalError|ServerSelection"
    r"|ImproperlyConfigured|for a hook|fixture '.*' not found|validation errors? for \w*Settings"
)
_ABSENT_MODULE = re.compile(r"No module named '(\w+)|Cannot find (?:module|package) '([^']+)'")
_ABSENT_NAME = re.compile(r"cannot import name|does not provide an export|Failed to (resolve|load)|has no exported")


def lacks_a_file(run: TestRun) -> bool:
    """Whether some failure is about a file or folder that is not there."""
    return any(_MISSING_FILE.search(run.cases[id].message) for id in run.having("failed"))


def lacks_a_built_module(project: ProjectShell, run: TestRun) -> bool:
    """Whether a test failed to import something that a build may produce, rather than a missing source file."""
    for case in (run.cases[id] for id in run.having("failed")):
        for name in _UNRESOLVED.findall(case.message):
            if not name.startswith((".", "/")):  # a package name, which may be an unbuilt member of this workspace
                return True
            path = project.at(posixpath.dirname(case.path) or ".").path(name)
            folder = posixpath.dirname(path)
            if folder in ("", project.folder) or not any(file.startswith(f"{folder}/") for file in project.files):
                return True
    return False


def names_build_output(project: ProjectShell, run: TestRun) -> bool:
    """Whether a failure, or the file of a test that failed, names a folder that builds write."""
    failed = [run.cases[id] for id in run.having("failed")]
    sources = ((project.read(path) or b"").decode(errors="replace") for path in {case.path for case in failed} if path)
    return any(_BUILD_OUTPUT.search(text) for text in (*(case.message for case in failed), *sources))


def why_nothing_ran(project: ProjectShell, run: TestRun, test_files: list[str]) -> str:
    """Why no test in this run exercised the code. Empty if one passed, or failed because of the code itself."""
    if run.having("passed", "flaky"):
        return ""
    if not run.cases:
        return f"no test was collected from {counted(len(test_files), 'test file')}, such as {test_files[0]}"
    failed = run.having("failed")
    if not failed:
        return "every test was skipped"
    if any(_is_about_the_code(project, run, id) for id in failed):
        return ""
    return f"{failed[0]} failed: {run.cases[failed[0]].message}"


def _is_about_the_code(project: ProjectShell, run: TestRun, id: str) -> bool:
    """Whether the test found the project's own code wrong, or not written yet."""
    message = run.cases[id].message
    if absent := _ABSENT_MODULE.search(message):
        return _is_own(project, absent[1]) if absent[1] else absent[2].startswith((".", "/", "@/", "~/", "#"))
    if "::" in id:
        return not _UNREACHABLE.search(message)
    if not run.itemised and re.search(r"\bAssertion|\bFAIL|\bnot ok\b", message):
        return True
    return bool(_ABSENT_NAME.search(message)) and "site-packages" not in message


def _is_own(project: ProjectShell, module: str) -> bool:
    """Whether a module that was not found is the project's own, rather than a dependency.

    It is if the tree has a module of that name, or if the project declares no dependencies at all.
    """
    in_tree = any(f"/{module}/" in f"/{path}" or f"/{path}".endswith(f"/{module}.py") for path in project.files)
    manifests = [project.read(path) or b"" for path in project.inherited("pyproject.toml", "setup.py", "setup.cfg")]
    listed = any(re.search(r"(^|/)(requirements[^/]*|Pipfile)(/|$)", path) for path in project.files)
    return in_tree or not (listed or any(re.search(rb"dependenc|_require", content) for content in manifests))
