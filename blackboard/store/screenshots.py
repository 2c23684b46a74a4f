"""A run's screenshots, as JPEG in base64. They are no entities, so that snapshots do not copy them."""

from typing import cast

from blackboard.model.events import digest
from blackboard.store.board import Blackboard

SCREENSHOTS = "screenshots"
MAX_SCREENSHOTS = 100


def keep_screenshot(board: Blackboard, picture: str, always: bool = False) -> str:
    """Store the picture and return its id, which is "" if the run holds too many and this one is not `always` kept."""
    key = board.key(SCREENSHOTS)
    if not picture or (not always and board.redis.hlen(key) >= MAX_SCREENSHOTS):
        return ""
    id = digest(picture)
    board.write(lambda tx: tx.also("HSET", key, id, picture))
    return id


def read_screenshot(board: Blackboard, id: str) -> str:
    """The picture, or "" if there is none of this id."""
    stored = cast(bytes | None, board.redis.hget(board.key(SCREENSHOTS), id))
    return stored.decode(errors="replace") if stored else ""
