"""The pictures of a run's walk-throughs."""

from typing import Any

from blackboard.store.board import Blackboard
from blackboard.store.screenshots import read_screenshot


def screenshots_of(board: Blackboard, criteria: list[dict[str, Any]]) -> dict[str, str]:
    """The screenshots that these rows of `evidence.criteria` name, by id, as JPEG in base64."""
    ids = [row["walk"][side] for row in criteria if "walk" in row for side in ("before", "after")]
    return {id: picture for id in ids if id and (picture := read_screenshot(board, id))}
