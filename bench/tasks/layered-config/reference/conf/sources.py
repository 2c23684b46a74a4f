import tomllib
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    key: str
    value: object
    origin: str


def from_file(path):
    with open(path, "rb") as file:
        return [Entry(key, value, f"file:{path}") for key, value in _flat(tomllib.load(file), "")]


def from_env(environ):
    return [
        Entry(name.removeprefix("APP_").lower().replace("__", "."), value, f"env:{name}")
        for name, value in environ.items()
        if name.startswith("APP_")
    ]


def from_flags(pairs):
    return [Entry(key, value, "flag") for key, _, value in (pair.partition("=") for pair in pairs)]


def _flat(table, prefix):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
