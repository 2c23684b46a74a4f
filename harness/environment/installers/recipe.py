"""How one project's dependencies are installed."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Program:
    """A package manager or linter, and where it comes from if this machine has none that fits."""

    name: str
    source: Literal["npm", "pypi", "conda"]
    versions: str = ""
    package: str = ""  # if it differs from the name
    beside: tuple[str, ...] = ()  # more requirements for its own virtual environment


@dataclass(frozen=True)
class Lock:
    file: str
    follows: dict[str, str]  # by manifest, the part of it that the lock records
    update: str  # the command that brings it up to date, and moves no other package
    regardless: str = ""  # the command that installs from a stale lock, if the tool has one
    exact: bool = True  # whether every change to `follows` changes the lock


@dataclass(frozen=True)
class Recipe:
    folder: str
    tool: str  # such as uv, pnpm or setup
    commands: list[str]  # run in the folder, in order. With a lock, they fail if it is stale
    state: dict[str, str]  # by file, the content that decides what is installed; a change installs again
    python: str | None = None  # the allowed Python versions ("" for any), or None if it needs no venv
    urls: list[str] = field(default_factory=list)  # where the project itself says to download from
    lock: Lock | None = None
    fallbacks: list[list[str]] = field(default_factory=list)  # tried in turn in place of `commands`
    programs: list[Program] = field(default_factory=list)
    exports: str = ""  # shell assignments that pass the user's index on to the tool
    variables: dict[str, str] = field(default_factory=dict)  # for the install and all later commands
    node: str = ""  # the versions of Node that its programs run on
    optional: bool = field(default=False, compare=False)  # whether the repository's tests can do without it
