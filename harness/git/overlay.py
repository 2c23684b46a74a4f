"""The files that the user's checkout has beyond a commit's own: those of submodules, and of Git LFS."""

import hashlib
import os
import re
from pathlib import Path

from harness.git.command import nul_separated
from harness.git.history import History
from harness.git.repository import Repository

MAX_LFS_BYTES = 400 * 2**20  # each workspace has a copy

_POINTER = re.compile(rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n")
_MAX_POINTER_BYTES = 1024


class Overlay:
    """The submodule and LFS files of one commit. Finding them runs no git filter, and downloads nothing."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._submodules: list[tuple[Repository, str]] = []
        self._entries: dict[str, str] = {}  # the mode and object id of each submodule's file
        self._lfs: dict[str, tuple[str, Path]] = {}  # the mode of each LFS file, and where its content is
        self._lfs_bytes = 0
        self._absent: list[str] = []
        self._pointers: list[str] = []
        self._survey(repository, commit, "")

    @property
    def notices(self) -> list[str]:
        notices = []
        if self._absent:
            notices.append(
                f"These submodules are not checked out, and so are empty for agents and gates: {_some(self._absent)}. "
                "`git submodule update --init --recursive` fetches them."
            )
        if self._pointers:
            notices.append(
                f"Agents and gates see these Git LFS files as pointers, since they are not downloaded (`git lfs pull`) "
                f"or are beyond {MAX_LFS_BYTES // 2**20} MiB in all: {_some(self._pointers)}."
            )
        return notices

    @property
    def stamp(self) -> str:
        return repr([[commit for _, commit in self._submodules], list(self._lfs)])

    def write(self, history: History) -> str:
        """Store the files in `history`. Returns the id of their tree, or "" if there are none."""
        entries = dict(self._entries)
        for submodule, commit in self._submodules:
            objects = submodule.git.raw("rev-list", "--objects", f"{commit}^{{tree}}")
            submodule.copy_objects(objects, history.path / "objects")
        if self._lfs:
            sources = b"".join(os.fsencode(source) + b"\n" for _, source in self._lfs.values())
            store = ["-c", "core.compression=0", "hash-object", "-w", "--no-filters", "--stdin-paths"]
            ids = history.git(*store, input=sources).split()
            entries |= {path: f"{mode} {id}" for (path, (mode, _)), id in zip(self._lfs.items(), ids, strict=True)}
        if not entries:
            return ""
        index = history.path / "overlay-index"
        git = history.git.using(GIT_INDEX_FILE=index)
        lines = (f"{entry}\t{path}" for path, entry in entries.items())
        git.raw("update-index", "-z", "--index-info", input=nul_separated(lines))
        tree = git("write-tree")
        index.unlink()
        return tree

    def _survey(self, repository: Repository, commit: str, prefix: str) -> None:
        files = {}
        for line in repository.git.paths("ls-tree", "-r", commit):
            description, _, path = line.partition("\t")
            mode, kind, id = description.split()
            if kind == "commit":
                self._add_submodule(repository.root / path, id, prefix + path)
                continue
            files[path] = (mode, id)
            if prefix:
                self._entries[prefix + path] = f"{mode} {id}"
        attributes = [id for path, (_, id) in files.items() if path.rpartition("/")[2] == ".gitattributes"]
        if any(b"filter=lfs" in text for text in repository.git.blobs(attributes).values()):
            managed = [path for path, name in repository.git.filters(files).items() if name == "lfs"]
            small = repository.git.blobs((files[path][1] for path in managed), _MAX_POINTER_BYTES)
            for path in managed:
                mode, id = files[path]
                if pointer := _POINTER.fullmatch(small.get(id, b"")):
                    source = _content(repository, path, pointer[1].decode(), int(pointer[2]))
                    self._add_lfs_file(prefix + path, mode, source)

    def _add_submodule(self, folder: Path, commit: str, path: str) -> None:
        submodule = Repository(folder) if (folder / ".git").exists() else None
        if submodule and submodule.resolve(commit):
            self._submodules.append((submodule, commit))
            self._survey(submodule, commit, f"{path}/")
        else:
            self._absent.append(path)

    def _add_lfs_file(self, path: str, mode: str, source: Path | None) -> None:
        if source and self._lfs_bytes + source.stat().st_size <= MAX_LFS_BYTES:
            self._lfs_bytes += source.stat().st_size
            self._lfs[path] = (mode, source)
        else:
            self._pointers.append(path)


def _content(repository: Repository, path: str, oid: str, size: int) -> Path | None:
    """The file that holds an LFS object: in git-lfs's own store, or else in the work tree if it is unchanged there."""
    stored = repository.common_folder / "lfs" / "objects" / oid[:2] / oid[2:4] / oid
    if stored.is_file() and stored.stat().st_size == size:
        return stored
    file = repository.root / path
    if file.is_file() and file.stat().st_size == size and path.isprintable():
        with file.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() == oid:
                return file
    return None


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:5]) + (f" and {len(paths) - 5:,} more" if len(paths) > 5 else "")
