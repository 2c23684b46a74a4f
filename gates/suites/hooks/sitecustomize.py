"""Python imports this file at start-up. It makes pytest and unittest report each test, however they were started.

The files in this folder are copied to where the tests run, and must work on Python 3.7. Until a test runner is loaded,
they import nothing that the process would not have imported anyway.
"""

from __future__ import annotations

import os
import sys

_HERE = os.path.dirname(__file__)


def _follow_the_checkout(origin: str, root: str) -> None:
    """Point editable installs at this checkout, instead of the user's folder, whose code is not under test."""

    def moved(place: str) -> str:
        folder = place + os.sep
        if not folder.startswith(origin + os.sep) or folder.startswith(root + os.sep) or "site-packages" in place:
            return place
        twin = root + place[len(origin) :]
        return twin if os.path.exists(twin) or os.path.exists(twin + ".py") else place

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({package: moved(place) for package, place in module.MAPPING.items()})


class _RunnerFinder:
    """An import hook that finds nothing. It only waits for the first import of each test runner."""

    def __init__(self) -> None:
        self.waiting = {"_pytest", "unittest.runner"}

    def find_spec(self, name: str, *_: object) -> None:
        if name not in self.waiting:
            return
        self.waiting.remove(name)
        if _HERE not in sys.path:
            sys.path.append(_HERE)
        if name == "_pytest":
            __import__("maestro_witness").add_pytest_plugin()
        else:  # unittest imports its runner last, so the modules to patch are already loaded
            __import__("maestro_unittest").install()


def _run_the_shadowed_module() -> None:
    """Run the `sitecustomize` that the project or the system has, as Python would have."""
    ours = sys.modules.pop(__name__)
    sys.path[:] = [place for place in sys.path if place != _HERE]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


if __name__ == "sitecustomize":
    if "MAESTRO_ROOT" in os.environ:
        _follow_the_checkout(os.environ["MAESTRO_ORIGIN"], os.environ["MAESTRO_ROOT"])
    sys.meta_path.insert(0, _RunnerFinder())
    _run_the_shadowed_module()
