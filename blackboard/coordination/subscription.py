"""Waiting for changes. A keyspace notification only wakes the reader; the log is the record."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Self, cast

from redis import Redis, RedisError, ResponseError

from blackboard.store.board import Blackboard

_KEYSPACE_FLAGS = "Khg"  # keyspace events of hashes, and deletions


class Subscription:
    """Reports which of the watched keys have changed. It reads the log, so a lost notification loses no change."""

    def __init__(self, board: Blackboard, patterns: Iterable[str]) -> None:
        self._board = board
        self._patterns = sorted(set(patterns))
        self._notifications = None
        if _enable_notifications(board.redis):
            database = board.redis.get_connection_kwargs().get("db", 0)
            self._notifications = board.redis.pubsub()
            self._notifications.psubscribe(*[f"__keyspace@{database}__:{board.key(name)}" for name in self._patterns])
        self._cursor = next((event.cursor for event in board.latest_events(1)), "0")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_listening()

    def changes(self, wait: float = 0) -> set[str]:
        """The watched keys written since the last call. If there are none, wait up to `wait` seconds for some."""
        if (changed := self._read()) or not wait:
            return changed
        if not self._notifications:
            return self._read(wait)
        notified = False
        try:
            while self._notifications.get_message(timeout=0 if notified else wait):
                notified = True
        except RedisError:
            self._stop_listening()
        # A change came with no notification: a restarted server forgets our flags.
        if (changed := self._read()) and not notified:
            self._stop_listening()
        return changed

    def _stop_listening(self) -> None:
        """Stop using keyspace notifications. From now on `changes` blocks on the log, and so wakes for every event."""
        if self._notifications:
            self._notifications.close()
        self._notifications = None

    def _read(self, wait: float = 0) -> set[str]:
        events = self._board.events(self._cursor, wait=wait)
        if events:
            self._cursor = events[-1].cursor
        return matching((key for event in events for key in event.keys.split()), self._patterns)


def matching(keys: Iterable[str], patterns: Iterable[str]) -> set[str]:
    return {key for key in keys if any(fnmatchcase(key, pattern) for pattern in patterns)}


def _enable_notifications(redis: Redis) -> bool:
    """Turn on the keyspace notifications that we need.

    Returns False if the server refuses CONFIG, as managed ones do.
    """
    try:
        flags = cast(dict[str, str], redis.config_get("notify-keyspace-events")).get("notify-keyspace-events") or ""
        if not set(_KEYSPACE_FLAGS) <= set(flags.replace("A", "hg")):
            redis.config_set("notify-keyspace-events", flags + _KEYSPACE_FLAGS)
    except ResponseError:
        return False
    return True
