"""What a gate is given, and what a gate is."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

from gates.core.blobs import Blobs
from gates.core.checkout import Cache, Checkout
from gates.core.projects import Project, is_foreign, is_test, owners
from gates.core.result import SETUP, Finding, GateResult, MissingTool, Skipped, Stopped, Unfinished, judged, split_new
from gates.core.settings import GateSettings
from gates.core.test_results import TestRun
from gates.suites.misnamed import holds_no_test, looks_like_code
from harness.environment.declared.description import DeclaredApp
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git.patterns import covers
from harness.git.store import Store
from harness.sandbox.protocol import Sandbox

EquivalenceJudge = Callable[[str, str], bool | None]
"""Whether two versions of a function behave alike, or None if no model could be asked. A run supplies it."""

JUDGED = "equivalent"
"""The prefix of the cache keys that hold an EquivalenceJudge's answers."""


@dataclass
class GateContext:
    head: Checkout
    base: Checkout | None  # with no base, every file and finding counts as new
    changed: list[str]  # the changed paths, including deleted files
    read_diff: Callable[..., str]  # returns the diff; its arguments are options for `git diff`
    settings: GateSettings
    cache: Cache
    environment: "GateEnvironment"
    commit: str  # the head's commit id
    task_id: str = ""
    changes_tests: list[str] = field(default_factory=list)
    contracts: list[dict[str, Any]] = field(default_factory=list)  # in the format of a plan file
    test_everywhere: bool = False  # test untouched projects too, as a change in one can break another
    proving: bool = False  # whether proof was asked for, by a run or by --prove
    keeps_behaviour: bool = False
    only_tests: bool = False
    judge: EquivalenceJudge | None = None
    first: Checkout | None = None  # the commit that the run started from, if that is not `base`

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
        """The written files, without vendored code and test data."""
        return [path for path in self.written if not is_foreign(path)]

    @cached_property
    def misnamed(self) -> set[str]:
        """The changed files that are code, though they are named like tests."""
        return set(filter(self._is_misnamed, self.changed))

    def is_test(self, path: str) -> bool:
        """Whether a changed file holds tests, or their data and helpers."""
        return is_test(path) and path not in self.misnamed

    def _is_misnamed(self, path: str) -> bool:
        """It must be so on the base too, so that no change can turn a file of tests into code."""
        trees = [self.head, self.base or self.head]
        if not self.settings.test_runner or not all(looks_like_code(path, each.files, each.read) for each in trees):
            return False
        try:
            runs = [_tests_of(tree, project) for tree in trees for project in owners(self.head.projects, path)]
        except Stopped:
            return False
        return bool(runs) and all(holds_no_test(path, run) for run in runs)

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

    @cached_property
    def tested(self) -> list[Project]:
        """The projects whose tests judge the change.

        In a workspace, the root may leave the tests to its members, or a member may leave them to the root.
        """
        if self.test_everywhere:
            return self.head.projects
        found = set(self.touched)
        shared = [path for path in self.changed if not path.endswith((".md", ".rst", ".txt")) or "requirements" in path]
        for project in self.touched:
            members = self.head.members(project)
            around = [outer for outer in self.head.projects if project in self.head.members(outer)]
            if (members or around) and not self.head.test_files(project):
                found.update(around)
                if any(project.contains(path) and not any(each.contains(path) for each in members) for path in shared):
                    found.update(members)
        return [project for project in self.head.projects if project in found]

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
        """Run `check` on these files, and fail only on findings that the base does not have too.

        The base is checked only if the head has findings. Two findings match if their file, subject and source line
        are the same, even if the line has moved.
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
        """Whether `changes_tests` allows a change to this test file, or to this test."""
        return names_test(self.changes_tests, path, test)

    def base_tests(self, project: Project) -> TestRun:
        """The project's test results on the base.

        They are empty if the base has no such project or no tests. Raises Stopped if the tests do not finish.
        """
        return _tests_of(self.base, project)

    def old_failures(self, project: Project) -> set[str]:
        """The ids of the tests that failed on the base, updated for any files that the change renames."""
        base = self.base_tests(project)
        if base.is_remembered and self.base:  # The machine or the date may have broken a test since.
            base = self.base.run_afresh(project)
            self.base.record_tests(project, base)
        # With one result for the suite, an old failure may hide a new one.
        if not base.itemised and project in self.touched:
            return set()
        old = set(base.having("failed"))
        # A test file does not load on the base, perhaps because of an earlier epoch. Look up its tests' old failures
        # in the commit that the run started from.
        if any(id == base.cases[id].path for id in old):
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
    """Run `check` on each project and merge the results. The gate is skipped if every project was."""
    if not projects:
        raise Skipped("no project was touched")
    return merged({str(project): attempt(ctx, gate, partial(check, project)) for project in projects})


def merged(results: dict[str, GateResult]) -> GateResult:
    """Combine the results of a gate's parts, keyed by name, into one. Skipped parts are listed as unchecked."""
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
    """Run `check`, and turn a Skipped or Stopped exception into a result.

    Stopped fails the gate, and so does a missing tool if the gate is required. Anything else skips it.
    """
    try:
        return check()
    except (Skipped, Stopped) as cause:
        if isinstance(cause, Stopped) or (isinstance(cause, MissingTool) and ctx.settings.requires(gate)):
            findings = [Finding(message=str(cause), subject=SETUP if isinstance(cause, MissingTool) else "")]
            return GateResult(status="failed", details=str(cause).partition("\n")[0], findings=findings, settled=False)
        return GateResult(status="skipped", details=str(cause), settled=not isinstance(cause, Unfinished))


@dataclass(frozen=True)
class GateEnvironment:
    """Opens checkouts and gate contexts for the commits of a store, each commit in a clean workspace."""

    store: Store
    sandbox: Sandbox
    environment: Callable[[str], Environment]  # returns the environment of a commit
    settings: GateSettings
    cache: Cache
    app: DeclaredApp | None = None  # only a run has one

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
