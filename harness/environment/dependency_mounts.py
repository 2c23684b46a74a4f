"""Puts an environment's dependencies at their places in a workspace, where commands can read and not change them."""

import os
import shutil
from pathlib import Path

from harness.environment.project_environment import MODULES, Environment
from harness.git.workspace import remove_tree
from harness.sandbox.protocol import Mount

NODE_CACHES = (".cache", ".tmp", ".vite", ".vite-temp")  # build tools write these inside node_modules
_BEHIND_LINKS = f".lent/{MODULES}"  # Node finds a package's own dependencies only in a folder of this name


class DependencyMounts:
    def __init__(self, tree: Path, root: Path) -> None:
        """`root` is the path at which commands see `tree`.

        With no sandbox the two are the same, and symlinks take the place of mounts.
        """
        self._tree = tree
        self._root = root
        self._linked: dict[str, Path] = {}

    def lend(self, environment: Environment) -> list[Mount]:
        """Put the dependencies and generated files in place, and return the mounts that a command needs.

        Call it before every command, as the previous one may have moved or deleted them.
        """
        for place, source in environment.generated.items():
            if self._reachable(place) and not os.path.lexists(self._tree / place):
                copy_entry(source, self._tree / place)
        return [mount for pair in environment.dependencies.items() for mount in self._lend(*pair)]

    def _lend(self, place: str, source: Path) -> list[Mount]:
        inside = self._tree / place
        target = self._root / place
        if inside == source:
            return [Mount(source, target)]
        if not self._reachable(place):
            return []
        if self._linked.get(place, source) != source:
            inside.unlink() if inside.is_symlink() else remove_tree(inside)
            del self._linked[place]
        if self._root == self._tree:
            self._link(place, source, source)
            return []
        # Vite must write to node_modules/.vite-temp, which cannot be made in a read-only mount. So mount the user's
        # node_modules in a subfolder, and link to each package in it.
        if (source / "vite").exists() and not (source / ".vite-temp").is_dir():
            self._link(place, source, target / _BEHIND_LINKS)
            place = f"{place}/{_BEHIND_LINKS}"
        if not self._folder(place):
            return []
        caches = [f"{place}/{name}" for name in NODE_CACHES if _is_folder(source / name)]
        own = [Mount(self._tree / cache, self._root / cache, writable=True) for cache in caches if self._folder(cache)]
        return [Mount(source, self._root / place), *own]

    def _link(self, place: str, source: Path, seen_at: Path) -> None:
        inside = self._tree / place
        if os.path.lexists(inside):
            return
        if inside.name == MODULES:
            _link_packages(source, inside, seen_at)
            (inside / _BEHIND_LINKS).parent.mkdir(exist_ok=True)
        elif inside.name == ".venv":  # git ignores only this name, and would see another link as a new file
            inside.symlink_to(source)
        self._linked[place] = source

    def _reachable(self, place: str) -> bool:
        """Whether the parent folder of `place` exists, with no symlink on the way that could redirect a mount."""
        return _is_folder((self._tree / place).parent)

    def _folder(self, place: str) -> bool:
        if self._reachable(place) and not os.path.lexists(self._tree / place):
            (self._tree / place).mkdir()
        return _is_folder(self._tree / place)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and os.path.realpath(path.parent) == str(path.parent) and not path.is_symlink()


def _link_packages(source: Path, inside: Path, seen_at: Path) -> None:
    """Make the folder `inside`, with a symlink to each package in `source`.

    A package that is itself a symlink keeps its relative target, so that it leads to this workspace's code.
    """
    inside.mkdir()
    for entry in source.iterdir():
        if entry.is_symlink():
            (inside / entry.name).symlink_to(entry.readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _link_packages(entry, inside / entry.name, seen_at / entry.name)
        elif entry.name not in (*NODE_CACHES, ".lent"):
            (inside / entry.name).symlink_to(seen_at / entry.name)


def copy_entry(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)
