import sqlite3
from pathlib import Path

MIGRATIONS = Path(__file__).with_name("migrations")


def connect(path):
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA foreign_keys = ON")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    for number, file in enumerate(sorted(MIGRATIONS.glob("*.sql"))[version:], version + 1):
        connection.executescript(f"BEGIN; {file.read_text()}; PRAGMA user_version = {number}; COMMIT;")
    return connection
