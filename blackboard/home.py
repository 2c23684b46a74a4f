"""Where Maestro keeps its own files."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    return Path(os.environ.get("MAESTRO_HOME") or user_data_path("maestro")).expanduser().resolve()


def home_folder(*parts: str) -> Path:
    """A folder under the home that only its owner can enter."""
    folder = home().joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
