"""The gate results of a run, on Redis."""

from typing import cast

from blackboard.store.board import Blackboard
from gates.core.context import JUDGED


class SharedResultCache:
    """Gate results by tree, shared by all workers of a run. It leaves no events.

    A result holds only among the same dependencies: a test that failed for want of one must excuse nothing later.
    """

    def __init__(self, board: Blackboard, dependencies: str) -> None:
        self._board = board
        self._dependencies = dependencies

    def get(self, key: str, /) -> str | None:
        value = cast(bytes | None, self._board.redis.hget(*self._place(key)))
        return value.decode() if value else None

    def __setitem__(self, key: str, value: str, /) -> None:
        self._board.redis.hset(*self._place(key), value)

    def _place(self, key: str) -> tuple[str, str]:
        if key.startswith(JUDGED):  # it was paid for, so it is kept when the rest is dropped
            return self._board.key("mutants"), key
        return self._board.key("cache"), f"{key} {self._dependencies}"
