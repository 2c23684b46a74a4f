"""Where Maestro keeps its own files."""

import os
import shutil
from pathlib import Path

from platformdirs import user_data_path

from blackboard.errors import DiskFull

ROOM_BYTES = 16 * 2**20


def home() -> Path:
    return Path(os.environ.get("MAESTRO_HOME") or user_data_path("maestro")).expanduser().resolve()


def home_folder(*parts: str) -> Path:
    """A folder under the home that only its owner can enter."""
    folder = home().joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def need_room(folder: Path) -> None:
    """Raise if its disk is all but full. What a command or test says then is no evidence about the code."""
    if (free := shutil.disk_usage(folder).free) < ROOM_BYTES:
        raise DiskFull(
            f"The disk that holds {folder} is full ({free // 2**20} MiB free). Make room, then run `maestro resume`."
        )


def is_open_folder(path: Path | str) -> bool:
    """`Path.is_dir` raises for what lies in another user's home, as a run's repository may for a service."""
    return os.access(f"{path}/.", os.X_OK)
