"""Reads a commit's files from git's objects. That needs no checkout, and no test can alter what is read."""

import os
from functools import cached_property

import git

from harness.git.store import Store

MAX_READ_BYTES = 100 * 2**20


class Blobs:
    def __init__(self, store: Store, commit: str) -> None:
        self._store, self._commit = store, commit
        self._readers: dict[int, git.Git] = {}  # by process: a plugin runs in a fork, and cannot share the pipe

    @cached_property
    def entries(self) -> dict[str, str]:
        """Each path's mode, type and object id."""
        listed = (entry.partition("\t") for entry in self._store.git.paths("ls-tree", "-r", self._commit))
        return {path: description for description, _, path in listed}

    def read(self, path: str) -> bytes | None:
        """None for what is no plain file, such as a link or a submodule, and for one past the limit."""
        description = self.entries.get(path, "")
        if not description.startswith("100"):
            return None
        reader, id = self._reader(), description.rpartition(" ")[2]
        return reader.get_object_data(id)[3] if reader.get_object_header(id)[2] <= MAX_READ_BYTES else None

    def close(self) -> None:
        for reader in self._readers.values():
            reader.clear_cache()

    def _reader(self) -> git.Git:
        if os.getpid() not in self._readers:
            self._readers[os.getpid()] = git.Git(self._store.folder)
            self._readers[os.getpid()].update_environment(**self._store.git.env)
        return self._readers[os.getpid()]
