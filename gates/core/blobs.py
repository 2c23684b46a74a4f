"""Reads a commit's files from git's objects. That needs no checkout, and no test can alter what is read."""

import os
from functools import lru_cache
from pathlib import Path

import git

from harness.git.command import ISOLATED, Git
from harness.git.store import Store

MAX_READ_BYTES = 100 * 2**20


class Blobs:
    def __init__(self, store: Store, commit: str) -> None:
        self._store = store
        self._commit = commit
        # One reader for each process id, because a plugin runs in a fork and cannot share its parent's pipe to git.
        self._readers: dict[int, git.Git] = {}

    @property
    def entries(self) -> dict[str, str]:
        """Each path's mode, type and object id."""
        return _entries(self._store.path, self._commit)

    def read(self, path: str) -> bytes | None:
        """The file's content, or None if it is absent, is a link or submodule, or is over MAX_READ_BYTES."""
        description = self.entries.get(path, "")
        if not description.startswith("100"):
            return None
        *_, size, stream = self._reader().stream_object_data(description.rpartition(" ")[2])
        if size <= MAX_READ_BYTES:
            return stream.read()
        while stream.read(2**20):  # drain the pipe, or the next read would get this file's bytes
            pass
        return None

    def close(self) -> None:
        for reader in self._readers.values():
            reader.clear_cache()

    def _reader(self) -> git.Git:
        if os.getpid() not in self._readers:
            self._readers[os.getpid()] = git.Git(self._store.folder)
            self._readers[os.getpid()].update_environment(**self._store.git.env)
        return self._readers[os.getpid()]


@lru_cache(maxsize=8)
def _entries(store: Path, commit: str) -> dict[str, str]:
    listed = Git(store, ISOLATED).using(GIT_DIR=store).paths("ls-tree", "-r", commit)
    return {path: description for description, _, path in (entry.partition("\t") for entry in listed)}
