"""Starts pytest in a project's own Python, and notes what really happened to each test.

A hook can rewrite a report, and a test can end the process. So which tests were chosen, and whether each one raised,
is written down as it happens. This file is copied to where the tests run; it must suit any Python 3 and pytest.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest  # before the project is on the path, where a file of that name could stand in for it


def _note(event: str, test: str) -> None:
    with Path(__file__).with_name("witness.jsonl").open("a") as file:
        file.write(json.dumps([event, test]) + "\n")


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    outcome = yield
    _note("raised" if outcome.excinfo else "returned", item.nodeid)


_SELECTION = json.loads(Path(__file__).with_name("selection.json").read_text())
_FILES = [Path(id.partition("::")[0]).absolute() for id in _SELECTION]


def _is_unwanted(path: Path) -> bool | None:
    if _FILES and path.name != "__init__.py" and not any(path in (file, *file.parents) for file in _FILES):
        return True
    return None


if int(pytest.__version__.split(".")[0]) >= 7:

    def pytest_ignore_collect(collection_path: Path) -> bool | None:
        return _is_unwanted(collection_path)


def pytest_collection_modifyitems(items: list[Any]) -> None:
    wanted = {
        id if "::" not in id else id.partition("::")[0] + "::" + id.partition("::")[2].partition("[")[0]
        for id in _SELECTION
    }

    def is_wanted(id: str) -> bool:
        path, _, name = id.partition("::")
        return path in wanted or not path.endswith(".py") or f"{path}::{name.partition('[')[0]}" in wanted

    if wanted:
        items[:] = [item for item in items if is_wanted(item.nodeid)]


def pytest_collection_finish(session: Any) -> None:
    for item in session.items:
        _note("chosen", item.nodeid)


def _follow_the_checkout(origin: Path, root: Path) -> None:
    """An editable install leads to the user's folder. The tests of another checkout must import that one's code."""

    def moved(place: str) -> str:
        path = Path(place)
        if origin not in (path, *path.parents) or root in (path, *path.parents) or "site-packages" in path.parts:
            return place
        twin = root / path.relative_to(origin)
        return str(twin) if twin.exists() or twin.with_suffix(".py").exists() else place

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({package: moved(place) for package, place in module.MAPPING.items()})


if __name__ == "__main__":
    _follow_the_checkout(Path(os.environ.pop("MAESTRO_ORIGIN")), Path(os.environ.pop("MAESTRO_ROOT")))
    sys.path[:] = [str(Path.cwd()), *sys.path[1:], sys.path[0]]  # as `python -m pytest` has it
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)
