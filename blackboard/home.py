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
    """Raise DiskFull if the folder's disk is nearly full, since a command's result then says nothing about the code."""
    if (free := shutil.disk_usage(folder).free) < ROOM_BYTES:
        raise DiskFull(
            f"The disk that holds {folder} is full ({free // 2**20} MiB free). Make room, then run `maestro resume`."
        )


def is_open_folder(path: Path | str) -> bool:
    """Whether `path` is a folder that this process may enter.

    `Path.is_dir` raises for a path in another user's home, which is where a run's repository may be when Maestro runs
    as a service.
    """
    return os.access(f"{path}/.", os.X_OK)
