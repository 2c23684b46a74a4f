"""Logs what happens to each test, as it happens. `gates/suites/witness.py` reads the log."""

from __future__ import annotations

import json
import os
import shlex

_HERE = os.path.dirname(__file__)
with open(os.path.join(_HERE, "settings.json")) as _file:
    SETTINGS = json.load(_file)

# Keep references to the real functions, because a test may replace any of them with a mock.
_open = os.open
_write = os.write
_close = os.close
_encode = json.dumps

_SELECTED = {(file, name.partition("[")[0]) for file, name in SETTINGS["only"]}
_PYTEST_OPTIONS = (
    "-p maestro_pytest --tb=short --continue-on-collection-errors -o "
    + shlex.quote("cache_dir=" + os.path.join(_HERE, "cache"))
    + " "
)


def note(event: str, **fields: object) -> None:
    descriptor = _open(SETTINGS["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    _write(descriptor, (_encode({"event": event, **fields}) + "\n").encode())
    _close(descriptor)


def is_selected(file: str, name: str) -> bool:
    """Whether this test is to run. Selecting one case of a parametrised test selects all of them."""
    return not _SELECTED or (file, "") in _SELECTED or (file, name.partition("[")[0]) in _SELECTED


def holds_selected(path: str) -> bool:
    """Whether this file or folder holds a test that is to run."""
    return not _SELECTED or any((file + os.sep).startswith(path + os.sep) for file, _ in _SELECTED)


def add_pytest_plugin() -> None:
    os.environ["PYTEST_ADDOPTS"] = _PYTEST_OPTIONS + os.environ.get("PYTEST_ADDOPTS", "")


def hide_pytest_plugin() -> None:
    """Keep the plugin out of a pytest session that a test starts."""
    _remove_from("PYTEST_ADDOPTS", _PYTEST_OPTIONS)


def hide_from_children() -> None:
    """Keep these hooks out of the processes that tests start, so that a runner started by a test is not reported."""
    hide_pytest_plugin()
    _remove_from("PYTHONPATH", _HERE + os.pathsep)
    _remove_from("PYTHONPATH", _HERE)


def _remove_from(variable: str, part: str) -> None:
    if part in os.environ.get(variable, ""):
        rest = os.environ.pop(variable).replace(part, "")
        if rest:
            os.environ[variable] = rest
