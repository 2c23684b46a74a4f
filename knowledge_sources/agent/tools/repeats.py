"""Notices an agent that goes in circles."""

import json
import re
from collections import deque
from collections.abc import Mapping

from blackboard.model.events import digest
from harness.actions.harness import FileState

_WINDOW = 20  # calls
_NOISE = re.compile(r"\d[0-9a-f]*")  # times, process ids and addresses differ from one run to the next


class Repeats:
    def __init__(self) -> None:
        self._recent: deque[str] = deque(maxlen=_WINDOW)
        self._files: dict[str, str] = {}

    def count(self, call: str, result: str, changes: Mapping[str, FileState]) -> int:
        """How often of late this call gave this result and left the files as they now are."""
        self._files |= {path: digest(state.kind + state.data) for path, state in changes.items()}
        step = digest(json.dumps([call, _NOISE.sub("", result), self._files], sort_keys=True))
        self._recent.append(step)
        return self._recent.count(step)
