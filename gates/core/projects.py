"""Finds the projects in a tree, and which of them a file belongs to."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from gates.languages.base.project_shell import Read
from gates.languages.base.toolchain import Toolchain
from gates.languages.registry import TOOLCHAINS
from harness.git.test_paths import is_test as is_test

_FOREIGN = re.compile(r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv|testdata|(__)?fixtures(__)?)/")


def is_foreign(path: str) -> bool:
    """Whether the path is vendored code or test data, which is not the project's own and may be broken on purpose."""
    return bool(_FOREIGN.search(path))


@dataclass(frozen=True)
class Project:
    folder: str  # "." for the root
    toolchain: Toolchain

    def __str__(self) -> str:
        return f"{self.toolchain.name} in {self.folder}" if self.folder != "." else self.toolchain.name

    def contains(self, path: str) -> bool:
        return self.folder == "." or path.startswith(f"{self.folder}/")

    def speaks(self, path: str) -> bool:
        """Whether the file is a source file or a manifest of this project's language."""
        return path.endswith(self.toolchain.suffixes) or self.toolchain.is_manifest(path.rpartition("/")[2])


REPOSITORY = Project(".", Toolchain())
"""The whole repository, as a configured command sees it."""


def detect(files: Sequence[str], read: Read) -> list[Project]:
    """The projects in a tree: one for each folder with a manifest, unless an outer project's commands cover it.

    Source files outside every project make the root a project, if their language needs no manifest.
    """
    projects: list[Project] = []
    for toolchain in TOOLCHAINS:
        likely = (file for file in files if file.endswith(toolchain.manifests) and not is_foreign(file))
        folders = {posixpath.dirname(file) or "." for file in likely if toolchain.makes_project(read, file)}
        found: list[Project] = []
        for folder in sorted(folders, key=lambda folder: PurePosixPath(folder).parts):
            around = (outer for outer in found if outer.contains(f"{folder}/"))
            if not any(toolchain.includes(read, outer.folder, folder) for outer in around):
                found.append(Project(folder, toolchain))
        sources = (file for file in files if file.endswith(toolchain.suffixes))
        loose = (file for file in sources if not any(each.contains(file) for each in found) and not is_foreign(file))
        if not toolchain.needs_manifest and any(loose):
            found.insert(0, Project(".", toolchain))
        projects += found
    return projects


def owners(projects: Iterable[Project], path: str) -> list[Project]:
    """The projects that a file belongs to: the innermost one of its language that contains it.

    If no project around the file has its language, it belongs to the innermost projects of any language.
    """
    around = [project for project in projects if project.contains(path)]
    around = [project for project in around if project.speaks(path)] or around
    nearest = max((project.folder for project in around), key=lambda folder: folder != "." and len(folder), default="")
    return [project for project in around if project.folder == nearest]
