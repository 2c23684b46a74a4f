import sqlite3
from dataclasses import dataclass


class UnknownTable(LookupError):
    pass


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nullable: bool
    primary_key: int


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]


def tables(connection: sqlite3.Connection) -> list[Table]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    return [Table(name, _columns(connection, name)) for (name,) in sorted(connection.execute(query))]


def table(connection: sqlite3.Connection, name: str) -> Table:
    for each in tables(connection):
        if each.name == name:
            return each
    raise UnknownTable(f"there is no table {name}")


def _columns(connection: sqlite3.Connection, name: str) -> tuple[Column, ...]:
    rows = connection.execute('SELECT name, type, "notnull", pk FROM pragma_table_info(?)', [name])
    return tuple(
        Column(name=column, type=kind, nullable=not required, primary_key=position)
        for column, kind, required, position in rows
    )
