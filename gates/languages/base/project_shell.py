"""Runs a toolchain's commands in one project of a checkout, and reads their output."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from gates.core.result import Finding, MissingTool, Stopped
from gates.core.test_results import Case, TestRun
from harness.environment.shell import Shell
from harness.sandbox.protocol import Command, Result

Read = Callable[[str], bytes | None]

_PLACE = re.compile(r"(?<![\w./@+-])(?:file://)?([\w./@+-]{1,300}\.\w{1,8})(?::\[?|\(|\", line )(\d+)")
_FILES_AT_ONCE = 500  # keeps a command line within the system's length limit


@dataclass(frozen=True)
class RequiredTool:
    program: str
    gate: str  # the gate that is skipped without it
    fix: str


@dataclass(frozen=True)
class ProjectShell:
    """One project in one checkout. Paths are relative to the tree's root, and "local" ones to the project's folder."""

    shell: Shell
    folder: str
    files: frozenset[str]
    read: Read
    nested: list[str]  # the folders of projects of the same language inside this one
    timeout: float
    gate: str = ""  # the gate that `timeout` belongs to, for messages
    only: tuple[str, ...] = ()  # the ids or files of the tests to run; empty for all
    on_progress: Callable[[int], None] = lambda passed: None  # told how many tests have passed so far

    @property
    def selected_files(self) -> list[str]:
        """The files of `only` that this checkout has."""
        return sorted({id.partition("::")[0] for id in self.only} & self.files)

    @property
    def where(self) -> str:
        return "at the repository's root" if self.folder == "." else f"in {self.folder}"

    def at(self, folder: str) -> "ProjectShell":
        """The same, with its commands run from another folder."""
        return replace(self, folder=folder)

    def owns(self, path: str) -> bool:
        """Whether this file or folder lies in the project, and in none that is nested in it."""
        inside = self.folder == "." or f"{path}/".startswith(f"{self.folder}/")
        return inside and not any(f"{path}/".startswith(f"{folder}/") for folder in self.nested)

    def run(
        self, command: str | Sequence[str], env: Mapping[str, str] | None = None, shown: str = "", sealed: bool = False
    ) -> Result:
        result = self.shell.run(command, cwd=self.folder, timeout=self.timeout, env=env, sealed=sealed)
        if result.stopped:
            shown = shown or (command if isinstance(command, str) else " ".join(command[:2]))
            # Name the setting only for a time-out. The messages of the sandbox's other limits already name theirs.
            timed_out = result.stopped == Command([], self.shell.root, {}, [], self.timeout).overdue
            setting = f" (see qa_gates.timeouts.{self.gate})" if timed_out else ""
            raise Stopped(f"`{shown}` {result.stopped}{setting}.\n{result.tail(300)}".strip(), timed_out)
        return result

    def run_whole(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> Result:
        """Run a command and return its full output, for parsing. `run` may cut the middle out of long output."""
        log = self.shell.scratch / "output.log"
        result = self.run(["sh", "-c", '"$@" >"$0" 2>&1', str(log), *command], env, shown=" ".join(command[:2]))
        return replace(result, output=(self.shell.collect(log) or b"").decode(errors="replace") or result.output)

    def finds(self, program: str) -> bool:
        return bool(self.shell.which(program, self.folder))

    def need(self, tool: RequiredTool) -> None:
        if not self.finds(tool.program):
            raise MissingTool(f"{tool.program} is not installed. {tool.fix}")

    def path(self, local: str) -> str:
        return self.shell.relative(local, self.folder)

    def local(self, path: str) -> str:
        """The path relative to the project's folder, starting with `./` so that no program takes it for an option."""
        return "./" + posixpath.relpath(path, self.folder)

    def batches(self, files: list[str]) -> list[list[str]]:
        """These files as local paths, without links, in batches small enough for a command line."""
        plain = [self.local(path) for path in files if not (self.shell.tree / path).is_symlink()]
        return [plain[start : start + _FILES_AT_ONCE] for start in range(0, len(plain), _FILES_AT_ONCE)]

    def has(self, *local: str) -> bool:
        return any(self.path(name) in self.files for name in local)

    def inherited(self, *names: str) -> list[str]:
        """The files of these names in this folder and those above it, nearest first."""
        return [path for path in upwards(self.folder, *names) if path in self.files]

    def places(self, output: str) -> list[tuple[str, int]]:
        """The files of the tree that a tool's output points at, with lines."""
        found = ((self.path(match[1]), int(match[2])) for match in _PLACE.finditer(output))
        return [(path, line) for path, line in found if path in self.files]

    def findings(self, output: str) -> list[Finding]:
        """A finding for each line of a compiler's or linter's output that points at a file of the tree."""
        found = []
        for line in dict.fromkeys(output.splitlines()):
            if (match := _PLACE.search(line)) and (path := self.path(match[1])) in self.files:
                message = (re.sub(r"^[\d:,)\]\s]+", "", line[match.end() :]) or line.strip())[:300]
                found.append(Finding(path=path, line=int(match[2]), message=message, subject=unnumbered(message)))
        return found

    def failure(self, what: str, result: Result) -> Finding:
        """One finding for a failed command whose output cannot be parsed.

        It has no line, so `GateContext.only_new` never excuses it.
        """
        related = tuple(dict.fromkeys(path for path, _ in self.places(result.output)))
        message = f"{what} ended with {result.ending}:\n{result.tail()}".strip()
        return Finding(path="".join(related[:1]), message=message, subject=f"{what} in {self.folder}", related=related)

    def as_one_test(self, what: str, result: Result) -> TestRun:
        """A run in which one case stands for the whole command, for a command that gives no per-test results."""
        failure = self.failure(what, result)
        message = result.tail() or result.ending
        failed = Case(outcome="failed", path=failure.path, message=message, related=list(failure.related))
        return TestRun(cases={failure.subject: Case(outcome="passed") if result.ok else failed}, itemised=False)

    def checked(self, what: str, run: TestRun, result: Result) -> TestRun:
        """The per-test results, unless the command failed for a reason that none of them shows."""
        return run if result.ok or run.having("failed") else self.as_one_test(what, result)


def upwards(folder: str, *names: str) -> list[str]:
    """The paths that these names would have in a folder and in each above it, nearest first."""
    parts = [] if folder in (".", "") else folder.split("/")
    return ["/".join([*parts[:depth], name]) for depth in range(len(parts), -1, -1) for name in names]


def unnumbered(message: str) -> str:
    """The message without its digits, so that it stays the same when lines move."""
    return re.sub(r"\d+", "", message)
