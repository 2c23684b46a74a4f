"""Takes the measuring of coverage out of a test command. It can double a suite's time."""

import re
from collections.abc import Iterable, Sequence

from gates.languages.base.project_shell import ProjectShell
from gates.suites.steps import Step, is_simple

_COVERAGE_RUN = re.compile(r"(python3? -m )?coverage run( --[\w-]+(=\S+)?| -[ap])* (?=-m |\S+\.py\b)")
_NYC = re.compile(r"(nyc|c8)( --(?!require)[\w-]+(=\S+)?)* (?=(mocha|ava|tape|jasmine|node|npm) |(mocha|ava|jasmine)$)")
_PYTEST_COV = re.compile(r"\bpytest\b.* --cov(=| |$)")
_PYTEST_COV_OPTION = re.compile(r" --cov(-[\w-]+)?=\S+| --(no-)?cov(?= -|$)")
_COVERAGE_FLAG = re.compile(r"(?P<before>.*\b(jest|vitest)\b.*) --coverage(?P<after>( -.*)?)")
_REPORT = re.compile(r"(python3? -m )?(coverage|nyc|c8) (report|html|xml|json|lcov|combine|erase)\b")
_THRESHOLD = re.compile(rb"fail.under|check.?coverage|threshold|--100\b|--rcfile|--nycrc|--(cov-)?config\b", re.I)
_SCRIPT_ENDINGS = ("js", "cjs", "mjs", "ts", "mts", "json")
_NYC_SETTINGS = (".nycrc", ".nycrc.json", ".nycrc.yml", ".nycrc.yaml", "nyc.config.js", "nyc.config.cjs")
_SETTINGS = (
    *(".coveragerc", "setup.cfg", "tox.ini", "pytest.ini", "pyproject.toml", "package.json", ".c8rc", ".c8rc.json"),
    *(f"{tool}.config.{ending}" for tool in ("jest", "vitest", "vite") for ending in _SCRIPT_ENDINGS),
)


def is_report(step: Step) -> bool:
    return is_simple(step.text) and bool(_REPORT.match(step.text))


def is_measured_in_vain(project: ProjectShell, steps: Sequence[Step]) -> bool:
    """Whether the steps measure coverage, and no threshold or other step uses it."""
    others = [step for step in steps if without_coverage(project, step) is step]
    if len(others) == len(steps) or any("cov" in step.text and not is_report(step) for step in others):
        return False
    texts = [step.text.encode() for step in steps]
    texts += [project.read(path) or b"" for path in project.inherited(*_SETTINGS)]
    return not any(map(_THRESHOLD.search, texts))


def unmeasured(project: ProjectShell, steps: Iterable[Step]) -> list[Step]:
    """The steps without coverage. Where CI runs a command both with it and without, that leaves one."""
    distinct: dict[tuple[str, str], Step] = {}
    for step in (without_coverage(project, each) for each in steps):
        distinct.setdefault((step.folder, _PYTEST_COV_OPTION.sub("", step.command)), step)
    return list(distinct.values())


def without_coverage(project: ProjectShell, step: Step) -> Step:
    """The same step if it measures nothing. A configured nyc is kept, as it may also load a compiler."""
    text = step.text
    is_direct = is_simple(text) and not step.script
    if measuring := _COVERAGE_RUN.match(text):
        command = "python " + text[measuring.end() :]
    elif (measuring := _NYC.match(text)) and not _configures_nyc(project):
        command = text[measuring.end() :]
    elif is_direct and _PYTEST_COV.search(text) and " -- " not in text:
        command = f"{text} --no-cov"
    elif is_direct and (flagged := _COVERAGE_FLAG.fullmatch(text)):
        command = flagged["before"] + flagged["after"]
    else:
        return step
    return Step(command, step.folder, name=str(step), plain=step.typed)


def _configures_nyc(project: ProjectShell) -> bool:
    packages = [project.read(path) or b"" for path in project.inherited("package.json")]
    return bool(project.inherited(*_NYC_SETTINGS)) or any(re.search(rb'"nyc"\s*:\s*\{', each) for each in packages)
