import sqlite3
from pathlib import Path


def open_readonly(path: str) -> sqlite3.Connection:
    """Raises FileNotFoundError if there is no such file."""
    return sqlite3.connect(f"{Path(path).resolve(strict=True).as_uri()}?mode=ro", uri=True)
