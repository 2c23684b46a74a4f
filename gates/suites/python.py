"""The command that runs a Python project's tests: its CI's, or the one that its files call for."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress

from gates.core.result import MissingTool
from gates.core.test_results import TestRun
from gates.languages.base.project_shell import ProjectShell, Read
from gates.suites.running import needed_steps, run_steps, with_the_rest
from gates.suites.steps import Step, chained, step_in
from gates.suites.test_files import candidates, holding_tests

_LANGUAGES = ("python",)
# CI commands to leave out. Node's belong to another project, and tox, nox, hatch and docker would build an environment
# of their own, which needs the network.
_NOT_FOR_US = re.compile(
    r"(\w+=\S* +)*(python[\d.]* -m |uv run |uvx )?(npm|npx|yarn|pnpm|bunx?|node|tox|nox|hatch|docker)\b"
)
_ONLY_UNITTEST_FINDS = re.compile(r"(^|/)(test(?!_)[^/]*|[^/]*_tests|tests?/__init__)\.py$")
_RUNNER_SCRIPTS = [f"{folder}{name}.py" for folder in ("", "tests/") for name in ("runtests", "run_tests")]
_MANIFEST = re.compile(r"(requirements[^/]*(/[^/]*)?\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile)$")
# Import pytest before the project is on the path, so that a pytest.py in the project cannot replace it.
# gc.freeze() hides pytest's objects from the garbage collector. That takes a sixth off a short run, and proof makes
# many short runs.
_PYTEST = (
    "import gc, os, runpy, sys; sys.path[:] = filter(None, sys.path); "
    "gc.disable(); import pytest; gc.freeze(); gc.enable(); sys.path.insert(0, os.getcwd()); "
    "runpy.run_module('pytest', run_name='__main__', alter_sys=True)"
)


def run_python_tests(project: ProjectShell) -> TestRun:
    """Run the project's tests with its CI's commands or, if those report no test, with the detected runner."""
    declared = TestRun()
    if steps := _declared_steps(project):
        with suppress(MissingTool):
            declared = run_steps(project, steps, _LANGUAGES)
            if declared.has_named_tests or (project.only and declared.itemised):
                return with_the_rest(project, declared, steps, [detected_step(project)], _LANGUAGES)
    step = detected_step(project)
    run = run_steps(project, [step], _LANGUAGES)
    if step.name != "pytest" and not run.has_named_tests and not run.having("failed") and not project.only:
        run = run_steps(project, [_pytest(project)], _LANGUAGES)
    if not run.cases:
        return declared
    run.failed_steps |= {id: declared.cases[id] for id in declared.having("failed") if run.has_named_tests}
    return run


def usual_python_tests(project: ProjectShell) -> str:
    """The test command as a person would type it."""
    steps = [step for step in needed_steps(project, _declared_steps(project)) if not step.only_checks]
    return " && ".join(step.typed for step in steps or [detected_step(project)])


def _declared_steps(project: ProjectShell) -> list[Step]:
    steps = []
    for declared in project.shell.environment.declared.tests:
        whole = step_in(declared.folder, declared.command)
        if project.owns(whole.folder):
            steps += [Step(part, whole.folder) for part in chained(whole.command) if not _NOT_FOR_US.match(part)]
    return list(dict.fromkeys(steps))


def detected_step(project: ProjectShell) -> Step:
    """The test command that the project's files call for: pytest, a `runtests.py`, Django's runner or unittest."""
    prefix = "" if project.folder == "." else f"{project.folder}/"
    own = sorted(path.removeprefix(prefix) for path in project.files if path.endswith(".py") and project.owns(path))
    manifests = b"\n".join(
        project.read(path) or b""
        for path in project.files
        if _MANIFEST.match(path.removeprefix(prefix)) and project.owns(path)
    )
    manage = django_script(filter(project.owns, project.files), project.folder, project.read)
    has_conftest = any(posixpath.basename(path) == "conftest.py" for path in own)
    if has_conftest or re.search(rb"pytest[-_]django", manifests):
        return _pytest(project)
    if _configures_pytest(project) and not manage:
        return _pytest(project)
    if script := next((name for name in _RUNNER_SCRIPTS if name in own), None):
        return Step(f"python {script}", project.folder)
    if manage:
        return Step("python manage.py test --noinput", posixpath.dirname(manage) or ".")
    # A reusable Django app has no site of its own, and keeps settings for its tests.
    settings = next((path for path in own if re.fullmatch(r"tests?/(test_)?settings\.py", path)), "")
    if settings and b"INSTALLED_APPS" in (project.read(project.path(settings)) or b""):
        return Step(f"python -m django test --noinput --settings={settings[:-3].replace('/', '.')}", project.folder)
    files = candidates(project, (".py",))
    sources = [project.read(path) or b"" for path in files]
    if b"pytest" not in manifests and any(b"def load_tests(" in source for source in sources):
        return _unittest(project, files)
    return _pytest(project)


def django_script(files: Iterable[str], folder: str, read: Read) -> str:
    """The path of the `manage.py` nearest the top of this folder, or empty if this is not a Django project.

    It must mention Django, because Flask projects also have a `manage.py`.
    """
    prefix = "" if folder == "." else f"{folder}/"
    inside = [path.removeprefix(prefix) for path in files if path.endswith(".py") and path.startswith(prefix)]
    scripts = [path for path in inside if re.fullmatch(r"((?!example|demo|sample|docs)[^/]+/){0,2}manage\.py", path)]
    scripts = [path for path in scripts if b"django" in (read(prefix + path) or b"").lower()]
    return prefix + min(sorted(scripts), key=len) if scripts else ""


def _unittest(project: ProjectShell, files: list[str]) -> Step:
    """The step that runs unittest's discovery.

    If the tests' folder is not a package, discovery starts inside it, as it would not enter it from above.
    """
    start = posixpath.commonpath([posixpath.dirname(path) for path in files]) or "."
    if start == project.folder or f"{start}/__init__.py" in project.files:
        return Step("python -m unittest discover", project.folder)
    return Step(f"python -m unittest discover -s {shlex.quote(project.local(start))}", project.folder)


def _pytest(project: ProjectShell) -> Step:
    options = ["-q", "--rootdir=.", *(f"--ignore={project.local(folder)}" for folder in project.nested)]
    if not _configures_pytest(project):
        options.append(".")  # otherwise the `testpaths` of an enclosing project would apply
        unusual = holding_tests(project, filter(_ONLY_UNITTEST_FINDS.search, candidates(project, (".py",))))
        if names := {"/".join(project.local(path)[2:].split("/")[-2:]) for path in unusual}:
            options += ["-o", f"python_files={shlex.join(['test_*.py', '*_test.py', *sorted(names)])}"]
    command = shlex.join(["python", "-c", _PYTEST, *options])
    plain = shlex.join(["python", "-m", "pytest", *(each for each in options if each not in ("--rootdir=.", "."))])
    return Step(command, project.folder, name="pytest", script="pytest", plain=plain)


def _configures_pytest(project: ProjectShell) -> bool:
    shared = (project.read(project.path(name)) or b"" for name in ("pyproject.toml", "tox.ini", "setup.cfg"))
    own = project.has("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
    return own or any(re.search(rb"\[(tool[.:])?pytest", content) for content in shared)
