"""What a gate is given, and what a gate is."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

from gates.core.blobs import Blobs
from gates.core.checkout import Cache, Checkout
from gates.core.projects import Project, is_foreign, owners
from gates.core.result import SETUP, Finding, GateResult, MissingTool, Skipped, Stopped, Unfinished, judged, split_new
from gates.core.settings import GateSettings
from gates.core.test_results import TestRun
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git.patterns import covers
from harness.git.store import Store
from harness.sandbox.protocol import Sandbox

EquivalenceJudge = Callable[[str, str], bool | None]
"""Whether two versions of a function behave alike, or None if it cannot be asked. A run lends one."""

JUDGED = "equivalent"
"""Starts the key under which a judge's answer is cached."""


@dataclass
class GateContext:
    head: Checkout
    base: Checkout | None  # without one, everything is new
    changed: list[str]  # deleted files too
    read_diff: Callable[..., str]  # takes git's options
    settings: GateSettings
    cache: Cache
    environment: "GateEnvironment"
    commit: str  # of the head
    task_id: str = ""
    changes_tests: list[str] = field(default_factory=list)
    contracts: list[dict[str, Any]] = field(default_factory=list)  # as a plan file writes them
    test_everywhere: bool = False  # a change in one project can break another's tests
    proving: bool = False  # proof is asked for, in a run or by --prove
    keeps_behaviour: bool = False
    only_tests: bool = False
    judge: EquivalenceJudge | None = None
    first: Checkout | None = None  # the base of a run, if that is an earlier one

    @property
    def cwd(self) -> Path:
        return self.head.root

    @cached_property
    def diff(self) -> str:
        return self.read_diff()

    @cached_property
    def written(self) -> list[str]:
        """The changed files that still exist, less those that the config excludes."""
        present = [path for path in self.changed if path in self.head.file_set]
        excluded = self.settings.exclude
        return [path for path in present if not covers(excluded, path)] if excluded else present

    @cached_property
    def sources(self) -> list[str]:
        """The written files that are the project's own."""
        return [path for path in self.written if not is_foreign(path)]

    @cached_property
    def touched(self) -> dict[Project, list[str]]:
        """Each project that the change touches, with its changed source files."""
        found: dict[Project, list[str]] = {}
        sources = set(self.sources)
        for path in self.changed:
            for project in owners(self.head.projects, path):
                own = found.setdefault(project, [])
                if path in sources and path.endswith(project.toolchain.suffixes):
                    own.append(path)
        return {project: found[project] for project in self.head.projects if project in found}

    def origin(self, path: str) -> str:
        """What the file was called on the base."""
        return self._renames.get(path, path)

    def before(self, path: str) -> bytes | None:
        """The file as the base has it."""
        return self.base.read(self.origin(path)) if self.base else None

    @cached_property
    def _renames(self) -> dict[str, str]:
        if self.head.file_set.issuperset(self.changed):
            return {}
        fields = self.read_diff("-z", "--name-status", "--find-renames", "--diff-filter=R").split("\0")
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def only_new(self, files: list[str], check: Callable[[Checkout, list[str]], list[Finding]]) -> GateResult:
        """Check these files. The base is checked only if there are findings, to tell which of them it had too.

        A finding is the same if its subject and its source line are, wherever the line has moved.
        """
        found = check(self.head, files)
        before: list[Hashable] = []
        placed = {each.path for each in found if each.line}
        if (base := self.base) and any(self.origin(path) in base.file_set for path in placed):
            origins = map(self.origin, sorted(placed) if placed <= set(files) else files)
            try:
                old = check(base, [path for path in origins if path in base.file_set])
            except Skipped:
                old = []
            before = [(each.path, each.subject, base.line(each)) for each in old if each.line]
        new, known = split_new(found, before, lambda each: (self.origin(each.path), each.subject, self.head.line(each)))
        return judged(new, known=known)

    def may_change(self, path: str, test: str = "") -> bool:
        return names_test(self.changes_tests, path, test)

    def base_tests(self, project: Project) -> TestRun:
        """Empty where the base has no such project, or no tests. Raises Stopped if they do not end."""
        return _tests_of(self.base, project)

    def old_failures(self, project: Project) -> set[str]:
        """The tests that failed without the change, by the ids that they have with it."""
        base = self.base_tests(project)
        if not base.itemised and project in self.touched:  # a failing base may then hide a new failure
            return set()
        old = set(base.having("failed"))
        if any(id == base.cases[id].path for id in old):  # an earlier epoch may have kept a file from loading
            old |= set(_tests_of(self.first, project).having("failed")) - base.cases.keys()
        moved = {before: now for now, before in self._renames.items()}
        return {moved.get(path, path) + mark + name for path, mark, name in (id.partition("::") for id in old)}


def names_test(listed: list[str], path: str, test: str = "") -> bool:
    """Whether the list names this test file, or this one test, with or without its path."""
    ids = (test, test.partition("::")[2], test.rpartition("::")[2])
    named = any(
        id == name or id.startswith((f"{name}[", f"{name}::", f"{name} > ", f"{name}/"))
        for name in listed
        for id in ids
    )
    return named or (bool(path) and covers(listed, path))


def _tests_of(checkout: Checkout | None, project: Project) -> TestRun:
    try:
        return checkout.tests(project) if checkout and project in checkout.projects else TestRun()
    except Skipped:
        return TestRun()


class Gate(Protocol):
    name: str

    async def run(self, ctx: GateContext) -> GateResult: ...


def per_project(
    ctx: GateContext, gate: str, projects: list[Project], check: Callable[[Project], GateResult]
) -> GateResult:
    """One result from each project's. It passes only if something was really checked."""
    if not projects:
        raise Skipped("no project was touched")
    return merged({str(project): attempt(ctx, gate, partial(check, project)) for project in projects})


def merged(results: dict[str, GateResult]) -> GateResult:
    alike: dict[str, list[str]] = {}
    for part, result in results.items():
        alike.setdefault(result.details or result.status, []).append(part)
    named = {said: ", ".join(parts) if len(parts) < 4 else f"{len(parts)} projects" for said, parts in alike.items()}
    whole = judged(
        list(dict.fromkeys(finding for result in results.values() for finding in result.findings)),
        "; ".join(f"{parts}: {said.removesuffix('.')}" for said, parts in named.items()),
        dict.fromkeys(finding for result in results.values() for finding in result.known),
    )
    whole.settled = all(result.settled for result in results.values())
    if all(result.status == "skipped" for result in results.values()):
        whole.status = "skipped"
    else:
        reasons = dict.fromkeys(each.details for each in results.values() if each.status == "skipped" and each.details)
        whole.unchecked = [f"{named[why]}: {why.removesuffix('.')}" for why in reasons]
    return whole


def attempt(ctx: GateContext, gate: str, check: Callable[[], GateResult]) -> GateResult:
    try:
        return check()
    except (Skipped, Stopped) as cause:
        if isinstance(cause, Stopped) or (isinstance(cause, MissingTool) and ctx.settings.requires(gate)):
            findings = [Finding(message=str(cause), subject=SETUP if isinstance(cause, MissingTool) else "")]
            return GateResult(status="failed", details=str(cause).partition("\n")[0], findings=findings, settled=False)
        return GateResult(status="skipped", details=str(cause), settled=not isinstance(cause, Unfinished))


@dataclass(frozen=True)
class GateEnvironment:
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

            blobs = stack.enter_context(closing(Blobs(self.store, commit)))
            yield Checkout(self.store.tree_of(commit), blobs, shell, self.settings, self.cache)

    @contextmanager
    def context(self, commit: str, base: str | None, first: str | None = None, **fields: Any) -> Iterator[GateContext]:
        with ExitStack() as stack:
            head = stack.enter_context(self.checkout(commit))
            before = stack.enter_context(self.checkout(base)) if base else None
            if first and first != base:
                fields["first"] = stack.enter_context(self.checkout(first))
            since = base or self.store.git("mktree")
            changed = self.store.changed(since, commit)
            diff = partial(self.store.diff, since, commit)
            yield GateContext(head, before, changed, diff, self.settings, self.cache, self, commit, **fields)
