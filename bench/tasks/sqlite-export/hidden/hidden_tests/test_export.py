import csv
import dataclasses
import io
import sqlite3
import subprocess
import sys

import pytest
from dbexport import schema

SQL = '''
CREATE TABLE visits (day INTEGER NOT NULL, room TEXT NOT NULL, note, PRIMARY KEY (room, day));
INSERT INTO visits VALUES (1, 'b', 'x, "y"'), (2, 'a', NULL), (1, 'a', 'two\nlines é');
CREATE TABLE "my ""order""" ("group" TEXT, "raw data" BLOB);
INSERT INTO "my ""order""" VALUES ('z', x'00ff'), ('a', NULL);
CREATE TABLE counter (id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE VIEW rooms AS SELECT room FROM visits;
'''


@pytest.fixture
def database(tmp_path):
    sqlite3.connect(tmp_path / "data.db").executescript(SQL).connection.close()
    return tmp_path / "data.db"


def export(*arguments):
    return subprocess.run([sys.executable, "-m", "dbexport", *arguments], capture_output=True)


def rows(*arguments):
    ran = export(*arguments)
    assert ran.returncode == 0, ran.stderr
    return list(csv.reader(io.StringIO(ran.stdout.decode(), newline="")))


def test_tables(database):
    assert [each.name for each in schema.tables(sqlite3.connect(database))] == ["counter", 'my "order"', "visits"]


def test_columns(database):
    found = schema.table(sqlite3.connect(database), "visits")
    assert found.columns == (
        schema.Column(name="day", type="INTEGER", nullable=False, primary_key=2),
        schema.Column(name="room", type="TEXT", nullable=False, primary_key=1),
        schema.Column(name="note", type="", nullable=True, primary_key=0),
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.name = "other"


def test_a_view_is_no_table(database):
    assert issubclass(schema.UnknownTable, LookupError)
    with pytest.raises(schema.UnknownTable):
        schema.table(sqlite3.connect(database), "rooms")


def test_rows_follow_the_key(database):
    expected = [["day", "room", "note"], ["1", "a", "two\nlines é"], ["2", "a", ""], ["1", "b", 'x, "y"']]
    assert rows(database, "visits") == expected


def test_chosen_columns(database):
    expected = [["note", "day"], ["two\nlines é", "1"], ["", "2"], ['x, "y"', "1"]]
    assert rows(database, "visits", "--columns", "note,day") == expected


def test_odd_names_and_blobs(database):
    assert rows(database, 'my "order"') == [["group", "raw data"], ["z", "00ff"], ["a", ""]]


def test_an_empty_table(database):
    assert rows(database, "counter") == [["id"]]


def test_errors(database):
    missing = database.with_name("nowhere.db")
    for arguments in ([missing, "visits"], [database, "nowhere"], [database, "visits", "--columns", "day,nowhere"]):
        ran = export(*arguments)
        assert (ran.returncode, ran.stdout) == (2, b"")
        assert b"nowhere" in ran.stderr
    assert not missing.exists()
