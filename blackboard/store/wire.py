"""One connection, held for the length of a write.

redis-py's pipeline needs a round trip for each WATCH and each read, and reports a lost connection as a conflict.
"""

from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4
from weakref import WeakKeyDictionary

from redis import Redis, ResponseError

Command = Sequence[Any]

_NAMES: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def pairs(reply: list[Any] | dict[bytes, Any]) -> list[tuple[bytes, Any]]:
    """The key and value pairs of a map reply: a dict in RESP3, which a user's client may speak, or a list in RESP2."""
    return list(reply.items() if isinstance(reply, dict) else zip(reply[::2], reply[1::2], strict=True))


class Wire:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._connection: Any = redis.connection_pool.get_connection()
        self.name = _NAMES.get(self._connection) or _NAMES.setdefault(self._connection, uuid4().hex[:16])
        """Names the connection. It is unique among the writes under way, and stays the same after a reconnection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._redis.connection_pool.release(self._connection)

    def ask(self, *commands: Command) -> list[Any]:
        """Send the commands in one round trip, and return the replies as bytes. Nothing is sent again if it fails."""
        try:
            self._connection.send_packed_command(self._connection.pack_commands(commands))
            return [self._connection.read_response(disable_decoding=True) for _ in commands]
        except BaseException:
            self.drop()
            raise

    def execute(self, commands: Sequence[Command]) -> bool:
        """Run the commands in one MULTI, which ends the watch. False if a watched key has changed."""
        return self._multi(commands) is not None

    def read(self, commands: Sequence[Command]) -> list[Any]:
        """Run read-only commands atomically, and return their replies.

        They are sent again if the connection is lost.
        """

        def ask() -> list[Any]:
            return self.ask(*commands) if len(commands) == 1 else self._multi(commands) or []

        replies: list[Any] = self._connection.retry.call_with_retry(ask, lambda _: None)
        return replies

    def drop(self) -> None:
        """Disconnect, so that the server forgets the watches and any open MULTI. The next command connects again."""
        self._connection.disconnect()

    def _multi(self, commands: Sequence[Command]) -> list[Any] | None:
        replies: list[Any] | None = self.ask(["MULTI"], *commands, ["EXEC"])[-1]
        for reply in replies or ():
            if isinstance(reply, ResponseError):
                raise reply
        return replies
