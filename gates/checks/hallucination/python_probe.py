"""Asks a project's own Python what a module holds. Type stubs leave out private and computed names.

This file is copied to where it runs, and must suit any Python 3. It imports none of the project's own code.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import pkgutil
import sys
from pathlib import Path


def members(module: str, name: str, root: str) -> list[str] | None:
    """The names in an installed module, with `name` if it can be had. None if the module is not installed."""
    try:
        spec = importlib.util.find_spec(module.partition(".")[0])
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        if not places or any(place.startswith(root) and "site-packages" not in place for place in places):
            return None
        loaded = importlib.import_module(module)
        inner = [each.name for each in pkgutil.iter_modules(getattr(loaded, "__path__", []))]
        if hasattr(loaded, name) or f"{module}.{name}" in sys.modules:
            inner.append(name)
        return [*dir(loaded), *inner]
    except BaseException:  # importing runs other people's code
        return None


if __name__ == "__main__":
    questions, report, root = sys.argv[1:]
    top = [*(each.name for each in pkgutil.iter_modules()), *sys.builtin_module_names]
    asked = json.loads(Path(questions).read_text())
    Path(report).write_text(json.dumps([members(module, name, root) if module else top for module, name in asked]))
