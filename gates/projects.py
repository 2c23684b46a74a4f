"""Finds the projects in a tree, and which of them a file belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from gates.toolchains import TOOLCHAINS
from gates.toolchains.protocol import Toolchain

_VENDORED = {"node_modules", "vendor", "third_party", "site-packages"}


@dataclass(frozen=True)
class Project:
    folder: str  # "." for the root
    toolchain: Toolchain

    def __str__(self) -> str:
        return f"{self.toolchain.name} in {self.folder}" if self.folder != "." else self.toolchain.name

    def contains(self, path: str) -> bool:
        return self.folder == "." or path.startswith(f"{self.folder}/")

    def speaks(self, path: str) -> bool:
        return path.endswith(self.toolchain.suffixes) or self.toolchain.is_manifest(path.rpartition("/")[2])


def detect(files: Sequence[str]) -> list[Project]:
    """One project for each manifest. Loose source files make the root a project, if their toolchain needs none."""
    projects: list[Project] = []
    for toolchain in TOOLCHAINS:
        manifests = [PurePosixPath(file) for file in files if toolchain.is_manifest(file.rpartition("/")[2])]
        folders = {str(manifest.parent) for manifest in manifests if not _VENDORED.intersection(manifest.parts)}
        found = [Project(folder, toolchain) for folder in sorted(folders)]
        loose = (file for file in files if file.endswith(toolchain.suffixes))
        if not toolchain.needs_manifest and any(not any(p.contains(file) for p in found) for file in loose):
            found.insert(0, Project(".", toolchain))
        projects += found
    return projects


def owners(projects: Iterable[Project], path: str) -> list[Project]:
    """The nearest project of the file's language. A file of no language belongs to all that are nearest."""
    around = [project for project in projects if project.contains(path)]
    around = [project for project in around if project.speaks(path)] or around
    depth = max((len(PurePosixPath(project.folder).parts) for project in around), default=0)
    return [project for project in around if len(PurePosixPath(project.folder).parts) == depth]
