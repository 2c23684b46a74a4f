"""A tree on disk that gates can read and run."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel

from gates.projects import Project, detect
from gates.result import Finding, Skipped
from gates.settings import GateSettings
from gates.testrun import TestRun
from gates.toolchains.protocol import Site
from harness.sandbox.shell import Shell

M = TypeVar("M", bound=BaseModel)

MAX_READ_BYTES = 20 * 2**20


class Cache(Protocol):
    """Results by tree. A dict will do."""

    def get(self, key: str, /) -> str | None: ...
    def __setitem__(self, key: str, value: str, /) -> None: ...


def cached(cache: Cache, key: str, kind: type[M], produce: Callable[[], M]) -> M:
    """What raises is not kept, so a time-out or a missing tool is tried again."""
    if stored := cache.get(key):
        return kind.model_validate_json(stored)
    value = produce()
    cache[key] = value.model_dump_json()
    return value


class Checkout:
    """Nothing is written to disk until a gate needs it."""

    def __init__(
        self, id: str, files: Callable[[], list[str]], shell: Callable[[], Shell], settings: GateSettings, cache: Cache
    ) -> None:
        self.id = id  # of the git tree
        self._files, self._shell, self._settings, self._cache = files, shell, settings, cache
        self._built: dict[Project, list[Finding]] = {}

    @cached_property
    def files(self) -> list[str]:
        return self._files()

    @cached_property
    def file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    @cached_property
    def shell(self) -> Shell:
        return self._shell()

    @cached_property
    def projects(self) -> list[Project]:
        return detect(self.files)

    @property
    def root(self) -> Path:
        return self.shell.tree

    def read(self, path: str) -> bytes | None:
        """None for what is no plain file of this tree. A link is never followed: it may lead anywhere."""
        full = self.root / path
        if path not in self.file_set or os.path.realpath(full) != str(full) or not full.is_file():
            return None
        with full.open("rb") as file:
            return file.read(MAX_READ_BYTES)

    def line(self, finding: Finding) -> bytes:
        """The source line that a finding points at."""
        return b"".join((self.read(finding.path) or b"").splitlines()[finding.line - 1 : finding.line]).strip()

    def site(self, project: Project, gate: str) -> Site:
        inner = [other for other in self.projects if other != project and project.contains(f"{other.folder}/")]
        nested = [other.folder for other in inner if other.toolchain is project.toolchain]
        return Site(self.shell, project.folder, self.file_set, self.read, nested, self._settings.timeout_of(gate))

    def build(self, project: Project, files: list[str]) -> list[Finding]:
        self._built[project] = project.toolchain.build(self.site(project, "build_check"), files)
        return self._built[project]

    def tests(self, project: Project) -> TestRun:
        """Raises Skipped or Stopped where there is no result."""

        def run() -> TestRun:
            if project not in self._built and self._settings.build_check:
                try:
                    self.build(project, [])  # tests may need what it produces
                except Skipped:
                    self._built[project] = []
            return project.toolchain.test(self.site(project, "test_runner"))

        return cached(self._cache, f"tests {self.id} {project}", TestRun, run)
