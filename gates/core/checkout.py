"""A tree that gates can read and run."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel

from gates.core.blobs import Blobs
from gates.core.projects import REPOSITORY, Project, detect
from gates.core.result import Finding, Skipped, Stopped
from gates.core.settings import GateSettings
from gates.core.test_results import TestRun
from gates.languages.base.configured import Configured
from gates.languages.base.project_shell import ProjectShell
from gates.languages.base.toolchain import Toolchain
from harness.environment.shell import Shell

M = TypeVar("M", bound=BaseModel)


class Cache(Protocol):
    """Results by tree. A dict will do."""

    def get(self, key: str, /) -> str | None: ...
    def __setitem__(self, key: str, value: str, /) -> None: ...


def cached(
    cache: Cache, key: str, kind: type[M], produce: Callable[[], M], keep: Callable[[M], bool] = lambda _: True
) -> M:
    """What raises is not kept, so a time-out or a missing tool is tried again."""
    if stored := cache.get(key):
        return kind.model_validate_json(stored)
    value = produce()
    if keep(value):
        cache[key] = value.model_dump_json()
    return value


class Checkout:
    """Nothing is written to disk until a gate runs a command."""

    def __init__(self, id: str, blobs: Blobs, shell: Callable[[], Shell], settings: GateSettings, cache: Cache) -> None:
        self.id = id  # of the git tree
        self.read: Callable[[str], bytes | None] = lru_cache(maxsize=64)(blobs.read)
        self.open_shell = shell
        self._blobs = blobs
        self._settings = settings
        self._cache = cache
        self._built: set[Project] = set()
        self._stopped: dict[str, Stopped] = {}  # so that one inspection waits for a hanging suite only once

    @cached_property
    def files(self) -> list[str]:
        return list(self._blobs.entries)

    @cached_property
    def file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    @cached_property
    def shell(self) -> Shell:
        return self.open_shell()

    @cached_property
    def projects(self) -> list[Project]:
        found = detect(self.files, self.read)
        # The user's own command makes a project of a repository in any language.
        commanded = self._settings.command_of("test_runner") and not any(each.folder == "." for each in found)
        return [*found, REPOSITORY] if commanded else found

    @property
    def root(self) -> Path:
        return self.shell.tree

    def line(self, finding: Finding) -> bytes:
        """The source line that a finding points at."""
        return b"".join((self.read(finding.path) or b"").split(b"\n")[finding.line - 1 : finding.line]).strip()

    def project_shell(self, project: Project, gate: str) -> ProjectShell:
        inner = [other for other in self.projects if other != project and project.contains(f"{other.folder}/")]
        nested = [other.folder for other in inner if other.toolchain is project.toolchain]
        # The user's own linter may rewrite files, and what is tested must be what is committed.
        apart = gate not in ("build_check", "test_runner") and self.tools(project, gate) is not project.toolchain
        shell = self.open_shell() if apart else self.shell
        return ProjectShell(shell, project.folder, self.file_set, self.read, nested, self._settings.timeout_of(gate))

    def tools(self, project: Project, gate: str) -> Toolchain:
        command = self._settings.command_of(gate, project.folder, project.toolchain.name)
        return Configured(command) if command else project.toolchain

    def build(self, project: Project, files: list[str]) -> list[Finding]:
        self._built.add(project)
        build = partial(self.tools(project, "build_check").build, self.project_shell(project, "build_check"), files)
        found = build()
        return build() if found and self._prepare_siblings(project) else found

    def prepare(self, project: Project) -> bool:
        """Make what its tests may need of its build. Returns whether a build ran."""
        if built := self._unbuilt(project):
            with suppress(Skipped):
                self.build(built, [])
                return True
        return False

    def tests(self, project: Project, only: Collection[str] = ()) -> TestRun:
        """The results of the project's tests. Raises Skipped or Stopped where there are none.

        `only` holds test ids or test files. Those run, with as few others as the runner allows, and those that
        this checkout lacks are absent from the result.
        """
        only = self._selection(project, only)
        return cached(self._cache, self._key(project, only), TestRun, lambda: self._test(project, only))

    def retest(self, project: Project, only: Collection[str] = ()) -> TestRun:
        """Run the tests once more, and mark as flaky those that failed only the first time.

        The same tests run again, on a clean checkout: a test that fails because of an earlier one would pass by
        itself, and one that lacks a file would find what the first run left.
        """
        key = self._key(project, tuple(sorted(set(only))))
        run = cached(self._cache, key, TestRun, lambda: self.tests(project, only))
        if not run.repeated:
            self._start_afresh()
            run = run.after_rerun(self._test(project, tuple(sorted(set(only)))))
            self._cache[key] = run.model_dump_json()
        return run

    def tests_were_stopped(self, project: Project) -> bool:
        return self._key(project) in self._stopped

    def _selection(self, project: Project, only: Collection[str]) -> tuple[str, ...]:
        """The tests to ask for. Empty, which means all, where a whole run is cached and this selection is not."""
        selection = tuple(sorted(set(only)))
        if selection and not self._cache.get(self._key(project, selection)) and self._cache.get(self._key(project)):
            return ()
        return selection

    def _key(self, project: Project, only: tuple[str, ...] = ()) -> str:
        whole = f"tests {self.id} {self._tested(project)}"
        return f"{whole} {sha256(json.dumps(only).encode()).hexdigest()[:16]}" if only else whole

    def _tested(self, project: Project) -> Project:
        return REPOSITORY if self._settings.has_one_command("test_runner") else project

    def _test(self, project: Project, only: tuple[str, ...]) -> TestRun:
        key = self._key(project, only)
        tested = self._tested(project)
        if key in self._stopped:
            raise self._stopped[key]

        def test() -> TestRun:
            self.prepare(project)
            return self.tools(tested, "test_runner").test(replace(self.project_shell(tested, "test_runner"), only=only))

        try:
            run = test()
            if run.having("failed") and any(map(self._unbuilt, self._siblings(project))):
                self._start_afresh()
                return test() if self._prepare_siblings(project) else run
            return run
        except Stopped as cause:
            self._stopped[key] = cause
            raise

    def _siblings(self, project: Project) -> list[Project]:
        return [other for other in self.projects if other != project and other.toolchain is project.toolchain]

    def _prepare_siblings(self, project: Project) -> bool:
        """A project may need another's build. No failure stands without them, so the order of projects is no matter."""
        return any(list(map(self.prepare, self._siblings(project))))

    def _unbuilt(self, project: Project) -> Project | None:
        built = REPOSITORY if self._settings.has_one_command("build_check") else project
        needed = self._settings.build_check and self.tools(built, "build_check").tests_need_build
        return built if needed and built not in self._built else None

    def _start_afresh(self) -> None:
        vars(self).pop("shell", None)
        self._built.clear()
