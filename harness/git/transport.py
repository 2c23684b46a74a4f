"""Carries commits between hosts as git packs on the blackboard, so that no file system is shared."""

import threading
from pathlib import Path
from typing import cast

from blackboard.errors import InfrastructureError, UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Change
from harness.git.repository import Repository
from harness.git.store import Store

PACKS = "packs"
MAX_PACK_BYTES = 500 * 2**20  # Redis refuses a value above 512 MiB

_OLDEST = "oldest"
_HISTORY = "history"
_OUTSIDE = "outside-"  # before the id of a commit that was made elsewhere
_DOWNLOADING = threading.Lock()  # so that the agents of one worker fetch a large base once


def store_of(run_id: str) -> Store:
    return Store(home_folder("runs", run_id))


def checkout_cache_of(repo: str) -> Path:
    folder = home_folder("shelves", digest(repo))
    folder.touch()  # `prune` goes by its last use
    return folder


class CommitTransport:
    """This host's store for one run, filled on demand."""

    def __init__(self, board: Blackboard, base: str) -> None:
        self._board = board
        self._base = base
        self.store = store_of(board.run_id)
        self._present: set[str] = set()

    def publish(self, commit: str) -> Change:
        """A change that makes the commit available to every host."""
        packs = self.packs(commit)
        if max(map(len, packs.values())) > MAX_PACK_BYTES:
            raise UsageError(
                f"The code is larger than {MAX_PACK_BYTES // 2**20} MiB when packed, which Redis cannot carry to "
                "other hosts. `maestro run` has no such limit on the repository."
            )
        return lambda tx: tx.also("HSET", tx.key(PACKS), *[part for pair in packs.items() for part in pair])

    def packs(self, commit: str) -> dict[str, bytes]:
        """The packs that `publish` stores for this commit, by name."""
        git = self.store.git
        oldest = self.store.oldest
        packs = {commit: git.pack(commit, since=self.store.boundaries)}
        if commit == self._base:  # a snapshot of uncommitted files lies on top of the user's HEAD
            packs |= {_OLDEST: oldest.encode(), oldest: git.pack_without_history(oldest)}
            if self.store.history.manifest():
                packs[_HISTORY] = self.store.history.archive()
        return packs

    def obtain(self, *commits: str) -> Store:
        """Download any of these commits that the store lacks, and return the store."""
        for commit in (self._base, *commits):
            if commit and commit not in self._present:
                with _DOWNLOADING:
                    if not self.store.has(commit):
                        self._download(commit)
                self._present.add(commit)
        return self.store

    def take_in(self, repository: Repository, commit: str) -> None:
        """Make a commit of the user's repository available to every host."""
        if commit not in self.obtain().boundaries or not self.store.has(commit):
            pack = repository.pack_since(commit, self.store.oldest)
            self._board.write(lambda tx: tx.also("HSET", tx.key(PACKS), _OUTSIDE + commit, pack))
            self.store.add_outside(commit, pack)

    def hand_over(self, repository: Repository, commit: str) -> None:
        """Give the repository the objects of this commit, and of any commit from elsewhere that it rests on."""
        store = self.obtain(commit)
        for outside in store.boundaries[1:]:
            if repository.resolve(store.oldest) and not repository.resolve(outside):
                repository.git.unpack(self._stored(_OUTSIDE + outside))
        repository.receive(store, commit)

    def has_published(self, commit: str) -> bool:
        return bool(self._board.redis.hexists(self._board.key(PACKS), commit))

    def _download(self, commit: str) -> None:
        has_started = bool(self.store.boundaries) and self.store.has(self.store.oldest)
        if commit == self._base and not has_started:
            oldest = self._stored(_OLDEST).decode()
            self.store.use_checkout_cache(checkout_cache_of(self._board.run().repo))
            # The history goes first, as another job may use the base as soon as it is in the store.
            self._download_history(oldest)
            if not self.store.borrow_base(oldest):
                self.store.add_base(oldest, self._stored(oldest))
        self._download_outside_commits()
        if not self.store.has(commit):
            self.store.git.unpack(self._stored(commit))

    def _download_outside_commits(self) -> None:
        """Other packs leave out what these have."""
        names = (name.decode() for name in cast(list[bytes], self._board.redis.hkeys(self._board.key(PACKS))))
        for commit in (name.removeprefix(_OUTSIDE) for name in names if name.startswith(_OUTSIDE)):
            if commit not in self.store.boundaries or not self.store.has(commit):
                self.store.add_outside(commit, self._stored(_OUTSIDE + commit))

    def _download_history(self, oldest: str) -> None:
        if archive := cast(bytes | None, self._board.redis.hget(self._board.key(PACKS), _HISTORY)):
            if len(oldest) > 40:
                self.store.use_sha256()
            with self.store.history.drafting(self.store.path) as draft:
                draft.unarchive(archive)

    def _stored(self, name: str) -> bytes:
        if value := cast(bytes | None, self._board.redis.hget(self._board.key(PACKS), name)):
            return value
        raise InfrastructureError(
            f"The code of run {self._board.run_id} is neither in {self.store.path} nor on the blackboard. "
            "Use the machine and MAESTRO_HOME where the run was started."
        )
