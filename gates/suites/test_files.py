"""Which of a project's files look like tests, so that they can be compared with those that ran."""

import re
from collections.abc import Iterable

from gates.languages.base.project_shell import ProjectShell
from gates.suites.failures import SCRIPT_SUFFIXES

_NOT_OWN = re.compile(
    r"(^|/)(node_modules|vendor|third_party|site-packages|\.?venv|testdata|(__)?fixtures?(__)?|examples?|templates?)/"
)
_PYTHON_NAME = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?|tests?/__init__)\.py$")
_PYTHON_TEST = re.compile(rb"^\s*(async\s+)?def (test|load_tests)", re.M)
_IN_TEST_FOLDER = re.compile(r"(^|/)tests?/")
_TEST_CASE = re.compile(rb"TestCase\):.*?\sdef test", re.S)
_SCRIPT_NAME = re.compile(r"(^|/)(tests?|__tests__|specs?|e2e|cypress)/|(^|[/._-])(test|spec|cy)s?\.\w+$|(^|/)test-")
_SCRIPT_TEST = re.compile(rb"""(?<![\w.])((t|tap)\.)?(it|test|describe|suite|tape)(\.\w+)*\(\s*["'`\[]""")
_OTHER_NAME = re.compile(r"(^|/)(tests?|specs?)/|[._-](test|spec)s?\.\w+$|Tests?(/|\.\w+$)|\.rs$")
_OTHER_TEST = re.compile(rb"#\[(\w+::)*test|func [tT]est|@\w*Test\b|\[(Fact|Theory|Test)|def test_|\b(it|test) ['\"]")


def candidates(project: ProjectShell, suffixes: tuple[str, ...]) -> list[str]:
    """The project's own files whose names suggest tests."""
    prefix = "" if project.folder == "." else f"{project.folder}/"
    nested = tuple(f"{folder}/" for folder in project.nested)
    own = (path for path in project.files if path.endswith(suffixes) and path.startswith(prefix))
    named = (path for path in own if _patterns(path)[0].search(path.removeprefix(prefix)))
    return sorted(
        path for path in named if not path.startswith(nested) and not _NOT_OWN.search(path.removeprefix(prefix))
    )


def holding_tests(project: ProjectShell, paths: Iterable[str]) -> list[str]:
    """Those of these files that define a test, and so are not merely helpers or data."""
    return [path for path in paths if _patterns(path)[1].search(project.read(path) or b"")]


def _patterns(path: str) -> tuple[re.Pattern[str], re.Pattern[bytes]]:
    if path.endswith(".py"):
        return (_PYTHON_NAME, _PYTHON_TEST) if _PYTHON_NAME.search(path) else (_IN_TEST_FOLDER, _TEST_CASE)
    return (_SCRIPT_NAME, _SCRIPT_TEST) if path.endswith(SCRIPT_SUFFIXES) else (_OTHER_NAME, _OTHER_TEST)
