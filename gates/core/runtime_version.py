"""Which version of its language a project's commands get. A manifest or a CI file often allows several."""

import re

from pydantic import BaseModel

from gates.core.cache import Cache, cached
from gates.core.checkout import Checkout
from gates.core.projects import Project

_SECONDS = 20


class _Version(BaseModel):
    number: str


def runtime_version(checkout: Checkout, project: Project, cache: Cache) -> str:
    """As `3.11.7`. Empty if the runtime is not installed, or its version cannot be asked for."""

    def ask() -> _Version:
        result = checkout.shell.run(command, cwd=project.folder, timeout=_SECONDS, sealed=True)
        found = re.search(r"\d+(\.\d+)+", result.output) if result.ok else None
        return _Version(number=found[0] if found else "")

    command = project.toolchain.version_command
    return cached(cache, f"runtime {project}", _Version, ask).number if command else ""
