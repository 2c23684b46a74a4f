"""What a toolchain offers, and the place where it works."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from gates.result import Finding, MissingTool, Stopped
from gates.testrun import Case, TestRun
from harness.sandbox.protocol import Result
from harness.sandbox.shell import Shell

_PLACE = re.compile(r"(?:file://)?([\w./@+-]{1,300}\.\w{1,8})(?:[:(]|\", line )(\d+)")


@dataclass(frozen=True)
class Site:
    """One project in one checkout. Paths are relative to the tree's root, unless called local."""

    shell: Shell
    folder: str
    files: frozenset[str]
    read: Callable[[str], bytes | None]
    nested: list[str]  # the folders of projects of the same language inside this one
    timeout: float

    def run(self, command: str | Sequence[str], env: Mapping[str, str] | None = None) -> Result:
        result = self.shell.run(command, cwd=self.folder, timeout=self.timeout, env=env)
        if result.stopped:
            shown = command if isinstance(command, str) else " ".join(command[:3])
            raise Stopped(f"`{shown}` {result.stopped} (see qa_gates.timeouts). {result.tail(300)}")
        return result

    def need(self, program: str, advice: str) -> None:
        if not self.shell.which(program, self.folder):
            raise MissingTool(f"{program} is not installed. {advice}")

    def path(self, local: str) -> str:
        return self.shell.relative(local, self.folder)

    def local(self, path: str) -> str:
        """As an argument that no program can take for an option."""
        return "./" + posixpath.relpath(path, self.folder)

    def has(self, *local: str) -> bool:
        return any(self.path(name) in self.files for name in local)

    def places(self, output: str) -> list[tuple[str, int]]:
        """The files of the tree that a tool's output points at, with lines."""
        found = ((self.path(match[1]), int(match[2])) for match in _PLACE.finditer(output))
        return [(path, line) for path, line in found if path in self.files]

    def failure(self, what: str, result: Result) -> Finding:
        """For a command whose output has no known form."""
        places = self.places(result.output)
        path, line = places[0] if places else ("", 0)
        related = tuple(dict.fromkeys(path for path, _ in places))
        message = f"{what} ended with {result.ending}:\n{result.tail()}"
        return Finding(path=path, line=line, message=message, subject=f"{what} in {self.folder}", related=related)

    def as_one_test(self, what: str, result: Result) -> TestRun:
        """For a test command that gives no per-test results."""
        failure = self.failure(what, result)
        failed = Case(outcome="failed", path=failure.path, message=result.tail(), related=list(failure.related))
        return TestRun(cases={failure.subject: Case(outcome="passed") if result.ok else failed}, itemised=False)


class Toolchain(Protocol):
    """Each method raises Skipped or MissingTool where it cannot check."""

    name: str
    suffixes: tuple[str, ...]
    needs_manifest: bool

    def is_manifest(self, name: str) -> bool: ...

    def lint(self, site: Site, files: list[str]) -> list[Finding]:
        """A finding's `subject` is its rule."""

    def build(self, site: Site, files: list[str]) -> list[Finding]: ...

    def test(self, site: Site) -> TestRun: ...
