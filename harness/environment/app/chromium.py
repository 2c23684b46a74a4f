"""Finds this machine's Chromium, and what a sandbox needs to drive it."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

BROWSER_FIX = "Install Chromium, as with `apt-get install chromium`, or name a Chromium or Chrome in MAESTRO_BROWSER."

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_SYSTEM_FILES = ("/etc/chromium.d", "/etc/chromium", "/var/cache/fontconfig")  # Debian's start script reads the first.
_PACKAGES = ("playwright", "greenlet")


def find_browser() -> Path | None:
    names = [chosen] if (chosen := os.environ.get("MAESTRO_BROWSER")) else _NAMES
    found = next(filter(None, map(shutil.which, names)), None)
    return Path(found).resolve() if found else None


def browser_files(program: Path) -> list[Path]:
    """What a sandbox must be lent. A folder of its own, such as Chrome's under /opt, is known by its resources."""
    installation = program.parent if (program.parent / "resources.pak").exists() else program
    return [installation, *(path for path in map(Path, _SYSTEM_FILES) if path.exists())]


def playwright_folders() -> list[Path]:
    """The packages that drive the browser, as they are installed beside Maestro."""
    return [Path(spec.origin).parent for spec in map(find_spec, _PACKAGES) if spec and spec.origin]
