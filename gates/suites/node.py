"""The commands that run a Node project's tests: its CI's or its own test script, by its own package manager."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from gates.core.result import MissingTool, NeedsBrowser, Skipped
from gates.core.test_results import TestRun
from gates.languages.base.project_shell import ProjectShell
from gates.languages.node.package import manifest, package_manager, scripts
from gates.languages.node.runners import cannot_fail, runner_of
from gates.suites.running import run_steps, with_the_rest
from gates.suites.steps import Step, chained, step_in
from gates.suites.witness import sets_node_options

_LANGUAGES = ("node",)
_NOT_FOR_US = re.compile(r"(\w+=\S* +)*(python[\d.]*|pytest|coverage|uvx?|poetry|pdm|pipenv|tox|nox|hatch|docker)\b")
_BROWSER = re.compile(r"\b(playwright test|cypress (run|open)|karma\b|wdio\b|testcafe\b|nightwatch\b|ng (test|e2e))")
_NO_TEST = re.compile(r"\b(perf|bench(mark)?s?|watch|dev|ui|debug|update|coveralls|codecov)\b")
_PREFERRED = ("test", "test:ci", "test:unit", "test:run", "tests", "unit")
_COVERAGE = re.compile(r" --coverage\S*|^(nyc|c8)( -\S+)* ")
_MEASURED_SCRIPT = re.compile(r"(nyc|c8)( --reporter=\S+)* npm (run )?(?P<name>\S+)")
_WATCH = re.compile(r" --watch(All)?(?= |$)")


def run_node_tests(project: ProjectShell) -> TestRun:
    """Run the project's tests with its CI's commands or, if those report no test, with its test script."""
    if project.only and not project.selected_files:
        return TestRun()
    declared = _runnable(list(_declared_steps(project)))
    own = list(own_steps(project))
    run = None
    if declared and declared != _runnable(own):
        with suppress(MissingTool):
            run = run_steps(project, declared, _LANGUAGES)
        if run and (run.has_named_tests or (project.only and run.itemised) or not _runnable(own)):
            return with_the_rest(project, run, declared, _runnable(own), _LANGUAGES)
    if not own:
        raise Skipped("package.json has no test script")
    if all(cannot_fail(step.text) for step in own):
        raise Skipped(f"the test script, `{own[0].text}`, cannot fail")
    if not _runnable(own):
        raise NeedsBrowser("its tests need a browser and a running app. Set qa_gates.commands.test_runner to run them")
    return run_steps(project, _runnable(own), _LANGUAGES)


def usual_node_tests(project: ProjectShell) -> str:
    """The test command as a person would type it."""
    steps = _runnable(list(_declared_steps(project))) or _runnable(list(own_steps(project)))
    return " && ".join(step.text for step in steps if not step.only_checks and not step.needs_the_internet)


def _runnable(steps: list[Step]) -> list[Step]:
    """The steps, without those that drive a browser or only repeat an earlier step with coverage on."""
    distinct: dict[object, Step] = {}
    commands = {(step.folder, step.command) for step in steps}
    for number, step in enumerate(steps):
        measured = _MEASURED_SCRIPT.fullmatch(step.text)
        is_repeat = measured and (step.folder, f"npm run {measured['name']}") in commands
        if not _BROWSER.search(step.text) and not is_repeat:
            same = (step.folder, _COVERAGE.sub("", step.text).strip()) if runner_of(step.text, {}) else number
            distinct.setdefault(same, step)
    return list(distinct.values())


def _declared_steps(project: ProjectShell) -> Iterator[Step]:
    for declared in project.shell.environment.declared.tests:
        whole = step_in(declared.folder, declared.command)
        called = _called(whole.command, scripts(project.read, whole.folder))
        is_test = not _NOT_FOR_US.match(whole.command) and not any(_NO_TEST.search(name) for name, _ in called)
        if is_test and project.owns(whole.folder):
            yield from _expanded(project, whole.folder, whole.command, ())


def own_steps(project: ProjectShell) -> Iterator[Step]:
    """The steps of the package.json script that runs the unit tests, or else of a test runner in devDependencies."""
    own = {
        name: script
        for name, script in scripts(project.read, project.folder).items()
        if script.strip() and "no test specified" not in script
    }
    others = [name for name in own if runner_of(own[name], own) and not _NO_TEST.search(name)]
    names = [name for name in _PREFERRED if name in own] + others
    for name in names:
        steps = list(_script_steps(project, project.folder, name, "", ()))
        # A `test` script may only lint, or only drive a browser. Another script then holds the unit tests.
        if name == names[-1] or any(not step.only_checks for step in _runnable(steps)):
            yield from steps
            return
    installed = manifest(project.read, project.folder).get("devDependencies") or {}
    for package, command in (("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava")):
        if package in installed:
            yield Step(command, project.folder)
            return


def _expanded(project: ProjectShell, folder: str, command: str, callers: tuple[str, ...]) -> Iterator[Step]:
    """The steps of a command, with each script that it calls replaced by that script's steps."""
    for part in chained(command):
        called = _called(part, scripts(project.read, folder))
        if not called or any(name in callers for name, _ in called):
            yield Step(_WATCH.sub("", part), folder)
        else:
            for name, arguments in called:
                yield from _script_steps(project, folder, name, arguments, callers)


def _script_steps(
    project: ProjectShell, folder: str, name: str, arguments: str, callers: tuple[str, ...]
) -> Iterator[Step]:
    own = scripts(project.read, folder)
    script = f"{own[name]} {arguments}".strip()
    parts = [each for each in (own.get(f"pre{name}"), script, own.get(f"post{name}")) if each]
    steps = [step for part in parts for step in _expanded(project, folder, part, (*callers, name))]
    manager = package_manager(project, folder)
    if steps != [Step(script, folder)] or sets_node_options(script) or not project.finds(manager):
        yield from steps
    else:  # run it through the package manager, which sets variables such as npm_package_version
        separator = " --" if manager == "npm" and (arguments or "bun test" in script) else ""
        command = f"{manager} run {shlex.quote(name)}{separator} {arguments}".strip()
        yield Step(command, folder, name=f"`{script}`", script=script)


def _called(command: str, own: dict[str, str]) -> list[tuple[str, str]]:
    """The scripts that a command runs, if that is all that it does, each with the arguments that it is given."""
    try:
        program, *words = shlex.split(command)
    except ValueError:
        return []
    if re.search(r"[&|;<>$`\n]", command):
        return []
    if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2"):
        patterns = [word for word in words if not word.startswith("-")]
        matched = [[name for name in own if _matches(name, pattern)] for pattern in patterns]
        return [(name, "") for names in matched for name in names] if all(matched) else []
    words = [word for word in words if word not in ("-s", "--silent", "--if-present")]
    if words[:1] in (["run"], ["run-script"], ["--run"]) and program in ("npm", "yarn", "pnpm", "bun", "node"):
        words = words[1:]
    elif program == "npm" and words[:1] in (["test"], ["t"]):
        words[0] = "test"
    elif program not in ("yarn", "pnpm"):
        return []
    if not words:
        return []
    name, *rest = words
    if program == "pnpm" and re.fullmatch(r"/.+/", name):
        with suppress(re.error):
            return [(each, "") for each in own if re.search(name[1:-1], each)]
    if program == "npm" and rest and rest[0] != "--":  # options of npm's own, such as --workspaces
        return []
    return [(name, shlex.join(rest[1:] if rest[:1] == ["--"] else rest))] if name in own else []


def _matches(name: str, pattern: str) -> bool:
    """Whether a script's name matches an npm-run-all pattern, in which a single `*` does not cross a colon."""
    return fnmatchcase(name, pattern) and ("**" in pattern or name.count(":") == pattern.count(":"))
