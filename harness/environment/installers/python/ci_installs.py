"""What the install steps of a project's CI or tox.ini ask for."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.environment.declared.description import DeclaredCommand
from harness.environment.declared.source_tree import SourceTree

# These packages only run a CI job, and no test imports them.
_FOR_CI = re.compile(
    r"pip|pipx|wheel|build|twine|virtualenv|uv|(tox|nox|poetry|pdm|pipenv|hatch)(-.*)?|pre-commit(-.*)?|flit"
)
# Replaced by `coverage`, which they bring in and tests may use.
_UPLOADERS = re.compile(r"(python-)?coveralls|codecov(-.*)?|codacy-coverage")
_EXTRA_OPTIONS = ("--extra", "--extras", "-E")
_GROUP_OPTIONS = ("--group", "--only-group", "--only", "-G")
_LIST_OPTIONS = ("-r", "--requirement")
_OTHER_WITH_VALUE = re.compile(
    r"-[cifp]|--(constraint|(extra-)?index(-url)?|find-links|python|(no|only)-binary|upgrade-strategy|resolution"
    r"|without|no-group|no-extra|package|directory|project|env-file|progress-bar|target|cache-dir|timeout|retries)"
)


@dataclass
class CiInstalls:
    lists: list[str] = field(default_factory=list)  # requirements files, from the root
    packages: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    all_extras: bool = False
    all_groups: bool = False

    @classmethod
    def of(
        cls, tree: SourceTree, folder: PurePosixPath, commands: list[DeclaredCommand], projects: list[PurePosixPath]
    ) -> Self:
        """Read the install commands that apply to the project in `folder`.

        They are those run in that folder, or in one above or below it that holds no project of its own.
        """
        found = cls()
        for each in commands:
            place = PurePosixPath(each.folder)
            if place == folder or (place not in projects and (folder in place.parents or place in folder.parents)):
                found._read(tree, each)
        return found

    def _read(self, tree: SourceTree, command: DeclaredCommand) -> None:
        words = shlex.split(command.command)
        start = next((number for number, word in enumerate(words) if word in ("install", "sync")), len(words))
        program = "pip" if words[start - 1].startswith("pip") and words[0] != "pipenv" else words[0]
        pending = [part for word in words[start + 1 :] for part in _option_and_value(word)]
        while pending:
            word = pending.pop(0)
            takes_value = word in (*_EXTRA_OPTIONS, *_GROUP_OPTIONS, *_LIST_OPTIONS, "--with")
            value = pending.pop(0) if pending and (takes_value or _OTHER_WITH_VALUE.fullmatch(word)) else ""
            names = re.findall(r"[\w.-]+", value)
            if word in _LIST_OPTIONS:
                file = posixpath.normpath(posixpath.join(command.folder, value))
                self.lists += [file] if file in tree.files and file not in self.lists else []
            elif word in _EXTRA_OPTIONS:
                self.extras += names
            elif word in _GROUP_OPTIONS or (word == "--with" and program == "poetry"):
                self.groups += names
                self.extras += names if program == "pdm" else []
                self.all_extras |= value == ":all"
            elif word in ("--all-extras", "--all-groups"):
                self.all_extras |= word == "--all-extras"
                self.all_groups |= word == "--all-groups"
            elif own := re.fullmatch(r"\.[\w./]*\[(.*)\]", word):
                self.extras += re.findall(r"[\w.-]+", own[1])
            elif word == "--with" or program == "pip":
                self._add_package(value if word == "--with" else word)

    def _add_package(self, text: str) -> None:
        """Add a requirement, unless it is a CI tool, a file or a URL. A URL would let the install reach a new host."""
        if _UPLOADERS.fullmatch(name_of(text)):
            text = "coverage"
        parsed = parse_requirement(text)
        if parsed and not parsed.url and not _FOR_CI.fullmatch(name_of(text)) and not text.endswith((".whl", ".gz")):
            self.packages = [*(each for each in self.packages if name_of(each) != name_of(text)), text]


def parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def name_of(text: str) -> str:
    parsed = parse_requirement(text)
    return canonicalize_name(parsed.name) if parsed else ""


def _option_and_value(word: str) -> list[str]:
    if word.startswith("--"):
        return word.split("=", 1)
    return [word[:2], word[2:]] if re.match(r"-[rceEG].", word) else [word]
