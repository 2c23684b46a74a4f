"""What a gate reports."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Literal

from pydantic import BaseModel, Field

SETUP = "set-up"
"""The subject of a finding that only the user can resolve, such as a missing tool. No change to the code will."""


class Finding(BaseModel, frozen=True):
    path: str = ""
    line: int = 0
    message: str
    subject: str = ""  # the test, rule or contract that it is about; stable from one tree to the next
    related: tuple[str, ...] = ()  # other files that it involves
    agent: str = ""  # the agent at fault, for a contract violation


class TestCounts(BaseModel):
    __test__ = False

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "TestCounts") -> "TestCounts":
        return TestCounts(
            passed=self.passed + other.passed, failed=self.failed + other.failed, skipped=self.skipped + other.skipped
        )


class GateResult(BaseModel):
    name: str = ""
    status: Literal["passed", "failed", "skipped", "error"]
    details: str = ""
    findings: list[Finding] = []
    known: list[Finding] = []  # also on the base: reported, and not blocking
    unchecked: list[str] = []  # the parts of the gate that were skipped, each with the reason
    tests: TestCounts | None = None  # only the test_runner gate sets this field and the next three
    flaky: list[str] = []  # tests that failed, and then passed among the same tests in the same order
    not_run: list[str] = []  # files that look like tests and did not run
    cannot_run: dict[str, str] = {}  # by project, the reason why none of its tests could run
    cached: bool = False
    # Whether the result may be cached. False after a time-out or a missing tool, so that those are tried again.
    settled: bool = Field(default=True, exclude=True)

    @property
    def blocks(self) -> bool:
        return self.status in ("failed", "error")


class Skipped(Exception):
    """There was nothing to check."""


class NeedsBrowser(Skipped):
    """The only tests drive a browser against a running app, which the test gate does not start."""


class Unfinished(Skipped):
    """The check could not be made this time, so the result is not cached."""


class MissingTool(Unfinished):
    """A tool is not installed, and the message says how to install it.

    This blocks only if the user has required the gate or turned it on.
    """


class ToolFailed(RuntimeError):
    """A linter could not start, for example because its version does not know one of the project's settings."""


class Stopped(Exception):
    """A command ran out of time, or flooded its output. The gate fails."""

    def __init__(self, message: str, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


def judged(findings: list[Finding], details: str = "", known: Iterable[Finding] = ()) -> GateResult:
    """A result that fails if there are findings, and passes otherwise."""
    return GateResult(status="failed" if findings else "passed", details=details, findings=findings, known=list(known))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def split_new(
    now: Iterable[Finding], before: Iterable[Hashable], identity: Callable[[Finding], Hashable]
) -> tuple[list[Finding], list[Finding]]:
    """The new findings and the known ones. Each identity in `before` excuses one finding."""
    left = Counter(before)
    new: list[Finding] = []
    known: list[Finding] = []
    for finding in now:
        key = identity(finding)
        left[key] -= 1
        (known if left[key] >= 0 else new).append(finding)
    return new, known
