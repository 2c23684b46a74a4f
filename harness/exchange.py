"""Carries commits between hosts as git packs on the blackboard, so that no file system is shared."""

from typing import cast

from blackboard.board import Blackboard
from blackboard.errors import InfrastructureError
from blackboard.home import home_folder
from blackboard.transaction import Change
from harness.git.store import Store

_OLDEST = "oldest"


def store_of(run_id: str) -> Store:
    return Store(home_folder("runs", run_id))


class Exchange:
    """This host's store for one run, filled on demand."""

    def __init__(self, board: Blackboard, base: str) -> None:
        self._board, self._base = board, base
        self.store = store_of(board.run_id)

    def publish(self, commit: str) -> Change:
        """A change that makes the commit available to every host."""
        git, oldest = self.store.git, self.store.oldest
        packs = {commit: git.pack(commit, since=oldest)}
        if commit == self._base:  # a snapshot of uncommitted files lies on top of the user's HEAD
            packs |= {_OLDEST: oldest.encode(), oldest: git.pack_without_history(oldest)}
        return lambda tx: tx.also("HSET", tx.key("packs"), *[part for pair in packs.items() for part in pair])

    def obtain(self, *commits: str) -> Store:
        """The store, with these commits in it."""
        with self.store.lock:
            for commit in dict.fromkeys([self._base, *commits]):
                if commit and not self.store.has(commit):
                    self._download(commit)
        return self.store

    def _download(self, commit: str) -> None:
        if commit == self._base:
            oldest = self._stored(_OLDEST).decode()
            self.store.add_base(oldest, self._stored(oldest))
        self.store.git.unpack(self._stored(commit))

    def _stored(self, name: str) -> bytes:
        if value := cast(bytes | None, self._board.redis.hget(self._board.key("packs"), name)):
            return value
        raise InfrastructureError(
            f"The code of run {self._board.run_id} is neither in {self.store.path} nor on the blackboard. "
            "Use the machine and MAESTRO_HOME where the run was started."
        )
