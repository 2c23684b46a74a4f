"""What a gate is given, and what a gate is."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from gates.checkout import Cache, Checkout
from gates.projects import Project, owners
from gates.result import Finding, GateResult, MissingTool, Skipped, Stopped, judged
from gates.settings import GateSettings
from gates.testrun import TestRun
from harness.git.patterns import covers
from harness.git.store import Store
from harness.sandbox.environment import Environment
from harness.sandbox.protocol import Sandbox
from harness.sandbox.shell import Shell


@dataclass
class GateContext:
    head: Checkout
    base: Checkout | None  # without one, everything is new
    changed: list[str]  # deleted files too
    read_diff: Callable[[], str]
    settings: GateSettings
    cache: Cache
    task_id: str = ""
    changes_tests: list[str] = field(default_factory=list)
    contracts: list[dict[str, Any]] = field(default_factory=list)  # as a plan file writes them
    test_everywhere: bool = False  # a change in one project can break another's tests

    @property
    def cwd(self) -> Path:
        return self.head.root

    @cached_property
    def diff(self) -> str:
        return self.read_diff()

    @cached_property
    def written(self) -> list[str]:
        """The changed files that still exist."""
        return [path for path in self.changed if path in self.head.file_set]

    @cached_property
    def touched(self) -> dict[Project, list[str]]:
        """Each project that the change touches, with its changed source files."""
        found: dict[Project, list[str]] = {}
        for path in self.changed:
            for project in owners(self.head.projects, path):
                sources = found.setdefault(project, [])
                if path in self.head.file_set and path.endswith(project.toolchain.suffixes):
                    sources.append(path)
        return {project: found[project] for project in self.head.projects if project in found}

    def may_change(self, path: str, test: str = "") -> bool:
        """Whether `changes_tests` names this test file, or this one test."""
        named = any(test == name or test.startswith((f"{name}[", f"{name}::")) for name in self.changes_tests)
        return named or (bool(path) and covers(self.changes_tests, path))

    def base_tests(self, project: Project) -> TestRun:
        """Empty where the base has no such project, or no tests. Raises Stopped if they do not end."""
        try:
            return self.base.tests(project) if self.base and project in self.base.projects else TestRun()
        except Skipped:
            return TestRun()


class Gate(Protocol):
    name: str

    async def run(self, ctx: GateContext) -> GateResult: ...


def per_project(
    ctx: GateContext, gate: str, projects: list[Project], check: Callable[[Project], GateResult]
) -> GateResult:
    """One result from each project's. It passes only if something was really checked."""
    results = {project: attempt(ctx, gate, lambda project=project: check(project)) for project in projects}  # type: ignore[misc]
    if not results:
        raise Skipped("no project was touched")
    merged = judged(
        [finding for result in results.values() for finding in result.findings],
        "; ".join(f"{project}: {result.details or result.status}" for project, result in results.items()),
        [finding for result in results.values() for finding in result.known],
    )
    if all(result.status == "skipped" for result in results.values()):
        merged.status = "skipped"
    return merged


def attempt(ctx: GateContext, gate: str, check: Callable[[], GateResult]) -> GateResult:
    try:
        return check()
    except (Skipped, Stopped) as cause:
        return result_of(cause, ctx, gate)


def result_of(cause: Skipped | Stopped, ctx: GateContext, gate: str) -> GateResult:
    if isinstance(cause, Stopped) or (isinstance(cause, MissingTool) and gate in ctx.settings.required):
        return judged([Finding(message=str(cause))], str(cause))
    return GateResult(status="skipped", details=str(cause))


@dataclass(frozen=True)
class Bench:
    """Lays commits of a store out for gates, each in a clean workspace."""

    store: Store
    sandbox: Sandbox
    environment: Callable[[str], Environment]  # for a commit
    settings: GateSettings
    cache: Cache

    @contextmanager
    def checkout(self, commit: str) -> Iterator[Checkout]:
        with ExitStack() as stack:

            def shell() -> Shell:
                return Shell.on(
                    stack.enter_context(self.store.workspace(commit)), self.sandbox, self.environment(commit)
                )

            yield Checkout(
                self.store.tree_of(commit), lambda: self.store.files(commit), shell, self.settings, self.cache
            )

    @contextmanager
    def context(self, commit: str, base: str | None, **fields: Any) -> Iterator[GateContext]:
        with ExitStack() as stack:
            head = stack.enter_context(self.checkout(commit))
            before = stack.enter_context(self.checkout(base)) if base else None
            since = base or self.store.git("mktree")
            changed = self.store.changed(since, commit)
            yield GateContext(
                head, before, changed, lambda: self.store.diff(since, commit), self.settings, self.cache, **fields
            )
