"""What gates are given inside a run."""

from typing import TYPE_CHECKING, cast

from blackboard.board import Blackboard
from gates.context import Bench

if TYPE_CHECKING:
    from knowledge_sources.work import Work


class ResultCache:
    """Gate results by tree, shared by all workers of a run. Losing it costs only time, so it leaves no events."""

    def __init__(self, board: Blackboard) -> None:
        self._redis, self._key = board.redis, board.key("cache")

    def get(self, key: str, /) -> str | None:
        value = cast(bytes | None, self._redis.hget(self._key, key))
        return value.decode() if value else None

    def __setitem__(self, key: str, value: str, /) -> None:
        self._redis.hset(self._key, key, value)


def open_bench(work: "Work") -> Bench:
    return Bench(work.exchange.store, work.sandbox, work.environment, work.settings.qa_gates, ResultCache(work.board))
