"""The files of one commit, as detection reads them."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import PurePosixPath
from typing import Any

import yaml

from blackboard.documents import MAX_DEPTH, MAX_VALUES
from harness.git.store import Store

# Manifests in these folders belong to samples or test data, and are ignored. The `setup` setting can install them.
_ASIDE = re.compile(
    r"(^|/)(node_modules|site-packages|vendor|third_party|docs?|examples?|samples?|templates?|benchmarks?"
    r"|(__)?(tests?|fixtures?)(__)?|testdata|testing|\.[^/]+|[^/]*\{\{[^/]*)/"
)
# Ignored too, unless there is no other project.
_BESIDE = re.compile(r"(^|/)(website|playgrounds?|bench|perf(-\w+)?)(/|$)")
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


class Unreadable(Exception):
    """A file is not in its format. The message has the file and the cause."""


@dataclass(frozen=True)
class SourceTree:
    files: frozenset[str]
    read: Callable[[str], bytes | None]

    @classmethod
    def of(cls, store: Store, commit: str) -> "SourceTree":
        return cls(frozenset(store.files(commit)), cache(partial(store.read, commit)))

    def text(self, path: PurePosixPath | str) -> str:
        """The file's text, or "" if it is absent.

        UTF-16 is read too, as PowerShell writes `pip freeze > file` in it.
        """
        data = (str(path) in self.files and self.read(str(path))) or b""
        wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\r\n", "\n")

    def folders_with(self, *names: str) -> list[PurePosixPath]:
        """The folders that hold a file with one of these names, outer ones first.

        Samples and test data are left out.
        """
        paths = (PurePosixPath(file) for file in self.files if file.endswith(names) and not _ASIDE.search(file))
        folders = sorted({path.parent for path in paths if path.name in names}, key=lambda folder: folder.parts)
        return [folder for folder in folders if not _BESIDE.search(str(folder))] or folders

    def present(self, folder: PurePosixPath, names: Iterable[str]) -> list[str]:
        return [str(folder / name) for name in names if str(folder / name) in self.files]

    def matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self.files))

    def yaml(self, path: PurePosixPath | str) -> dict[str, Any]:
        return mapping(_parsed(path, parse_yaml, self.text(path)), strict=str(path))

    def toml(self, path: PurePosixPath | str) -> dict[str, Any]:
        return mapping(_parsed(path, tomllib.loads, self.text(path)))

    def json(self, path: PurePosixPath | str) -> dict[str, Any]:
        return mapping(_parsed(path, parse_json, self.text(path) or "{}"), strict=str(path))


def parse_json(text: str) -> Any:
    """Parse JSON that may have comments and trailing commas, as devcontainer.json and bun.lock do."""
    for extra in (_JSON_EXTRAS, _TRAILING_COMMA):
        text = extra.sub(lambda found: found[1] or "", text)
    return json.loads(text)


def parse_yaml(text: str) -> Any:
    """Parse the first YAML document. Every scalar stays a string, so that 3.10 is not 3.1 and `on` is not true."""
    _check_size(text)
    return _merged(next(iter(yaml.load_all(text, yaml.CBaseLoader)), None))


def mapping(value: Any, strict: str = "") -> dict[str, Any]:
    """The value if it is a dict, else an empty dict.

    If `strict` gives a file's name, a non-empty value of another type raises Unreadable for that file.
    """
    if strict and value and not isinstance(value, dict):
        raise Unreadable(f"{strict} cannot be read: it holds no block of keys and values")
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """A list from a key that takes one value or several."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def _parsed(path: PurePosixPath | str, parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Unreadable(f"{path}:{line} cannot be read: {error.problem}") from error
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise Unreadable(f"{path} cannot be read: {str(error).splitlines()[0]}") from error


def _check_size(text: str) -> None:
    """Refuse deep nesting, and aliases that expand without bound, before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += 1
        if len(opened) > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError("it is nested too deeply, or too large with its aliases expanded")


def _merged(value: Any) -> Any:
    """The value with each `<<` key replaced by the blocks that it names."""
    if isinstance(value, list):
        return [_merged(each) for each in value]
    if not isinstance(value, dict):
        return value
    own = {key: _merged(each) for key, each in value.items()}
    for block in listed(own.pop("<<", None)):
        own = mapping(block) | own
    return own
