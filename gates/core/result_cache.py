"""The cache of `maestro gates`, which outlives one command."""

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from gates.core.settings import GateSettings
from harness.environment.project_environment import Environment

_KEPT_SECONDS = 24 * 3600


class ResultCache:
    """Keeps passing results on disk for a day, and all other results in memory only.

    A failure is not stored because its cause may lie outside the tree, such as a server that was down. Values marked
    `lasting`, such as the time that a suite takes, are stored too.

    A stored result is reused only with the same settings, `conditions`, Maestro code, tools and dependencies.
    """

    def __init__(self, folder: Path, environment: Environment, settings: GateSettings, conditions: object) -> None:
        self._folder = folder
        self._recent: dict[str, str] = {}
        installed = [
            *environment.dependency_folders(),
            *map(Path, os.get_exec_path()),
            *sorted(Path(__file__).parents[1].rglob("*.py")),
        ]
        stamps = [(str(path), path.stat().st_mtime_ns) for path in installed if os.access(path, os.F_OK)]
        self._circumstances = json.dumps([str(environment.origin), settings.model_dump(), conditions, stamps])
        for file in folder.iterdir():
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()

    def get(self, key: str, /) -> str | None:
        with suppress(FileNotFoundError):
            return self._recent.get(key) or self._file(key).read_text(encoding="utf-8")
        return None

    def __setitem__(self, key: str, value: str, /) -> None:
        self._recent[key] = value
        result = json.loads(value)
        outcomes = {case["outcome"] for case in result.get("cases", {}).values()}
        tests_passed = "passed" in outcomes and outcomes <= {"passed", "skipped"} and not result["failed_steps"]
        if result.get("status") == "passed" or tests_passed or result.get("lasting"):
            draft = self._file(key).with_suffix(f".{os.getpid()}")
            draft.write_text(value, encoding="utf-8")
            draft.replace(self._file(key))

    def _file(self, key: str) -> Path:
        return self._folder / sha256(f"{self._circumstances} {key}".encode(errors="replace")).hexdigest()
