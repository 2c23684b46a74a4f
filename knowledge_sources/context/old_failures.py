"""Which tests fail before an agent's change. Its job may well begin before the base's tests have ended."""

from gates.core.checkout import Checkout
from gates.core.projects import Project

_PROJECTS = 6
_FAILURES = 10
_LONGEST = 1500  # characters of a line


class OldFailures:
    """Call it for a line on each project that is known by now to have failing tests. It runs none."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._failed: dict[Project, list[str]] = {}

    def __call__(self) -> list[str]:
        for project in self._checkout.projects:
            if project not in self._failed and (run := self._checkout.known_tests(project)):
                self._failed[project] = run.having("failed")
        return [_line(project, failed) for project, failed in self._failed.items() if failed][:_PROJECTS]


def _line(project: Project, failed: list[str]) -> str:
    more = f", and {len(failed) - _FAILURES} more" if len(failed) > _FAILURES else ""
    return " ".join(f"- Tests of {project} that fail already: {', '.join(failed[:_FAILURES])}{more}"[:_LONGEST].split())
