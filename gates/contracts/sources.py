"""The files of one tree, as extraction reads them."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

from tree_sitter import Node

from gates.core.projects import is_test
from gates.languages.registry import parse

MAX_BYTES = 2 * 2**20
SUFFIXES = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")

_NOT_OWN_SOURCE = re.compile(
    r"(^|/)(node_modules|bower_components|site-packages|\.?venv|vendor|dist|\.next|\.nuxt|\.yarn|\.maestro)/"
    r"|[.-](stories|min|bundle|chunk)\.\w+$"
)
_OUTSIDE_SCRIPT = re.compile(rb"(?:\A|</script>).*?(?:<script\b[^>]*>|\Z)", re.S)
_MINIFIED = 500  # bytes to a line, on average


def is_source(path: str) -> bool:
    """Whether extraction reads this file.

    Tests are left out, because they set up routes that are never served, and call missing paths on purpose.
    """
    return path.endswith(SUFFIXES) and not is_test(path) and not _NOT_OWN_SOURCE.search(path)


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


class Sources:
    def __init__(self, files: Collection[str], read: Callable[[str], bytes | None]) -> None:
        self.files = files
        self._read = read
        self.asked: set[str] = set()
        self._code: dict[str, bytes | None] = {}
        self._parsed: dict[str, tuple[bytes, Node] | None] = {}

    @classmethod
    def in_folder(cls, root: Path, files: Iterable[str]) -> Self:
        def read(path: str) -> bytes | None:
            try:  # a link may lead anywhere, and git's list holds submodules and deleted files
                with open(f"{root}/{path}", "rb", 0, opener=_open_no_link) as file:
                    size = os.fstat(file.fileno()).st_size
                    return file.read(size) if size <= MAX_BYTES else None
            except OSError:
                return None

        return cls(sorted(set(files)), read)

    @cached_property
    def file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    def read(self, path: str) -> bytes | None:
        self.asked.add(path)
        return self._read(path) if path in self.file_set else None

    def code(self, path: str) -> bytes | None:
        """A source file's code, or None if it is too large or minified.

        For a Vue or Svelte component this is only the script, with its line numbers kept.
        """
        if path not in self._code:
            self._code[path] = self._read_code(path)
        return self._code[path]

    def _read_code(self, path: str) -> bytes | None:
        source = self._read(path) if path.endswith(SUFFIXES) and path in self.file_set else None
        if source is None or len(source) > MAX_BYTES or len(source) > _MINIFIED * (source.count(b"\n") + 10):
            return None
        source = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        if path.endswith((".vue", ".svelte")):
            return _OUTSIDE_SCRIPT.sub(lambda markup: b"\n" * markup[0].count(b"\n"), source)
        return source

    def parse(self, path: str, keep: bool = True) -> tuple[bytes, Node] | None:
        if path in self._parsed:
            return self._parsed[path]
        source = self.code(path)
        root = None if source is None else parse("x.ts" if path.endswith((".vue", ".svelte")) else path, source)
        parsed = (source, root) if source is not None and root else None
        if keep:
            self.asked.add(path)
            self._parsed[path] = parsed
        return parsed
