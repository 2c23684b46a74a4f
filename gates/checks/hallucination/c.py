"""C and C++: each function that is called is declared somewhere, in the repository or in a header that it includes."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tree_sitter import Node

from gates.checks.hallucination.names import Guard, generated, invented
from gates.core.checkout import Checkout
from gates.core.result import Finding
from gates.languages.base.syntax_tree import ancestors, line_of, text, walk
from gates.languages.c import C
from gates.languages.registry import parse

_SYSTEM = (
    *("usr/include", "usr/local/include", "usr/include/*-linux-*", "usr/include/c++/*", "usr/include/*-linux-*/c++/*"),
    "usr/lib/gcc/*/*/include",
)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include(?:_next)?[ \t]*([<"])([^>"\n]+)', re.M)
_COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.S)
_WORD = re.compile(r"[A-Za-z_]\w*")
_OF_THE_COMPILER = re.compile(
    r"_[_A-Z]\w*|\w+_cast|typeid|typeof|alignof|noexcept|static_assert|defined|asm"
    r"|bool|int|char|long|short|float|double|unsigned|void|[A-Z\d_]+"  # capitals: a macro, perhaps from the build
)


class CGuard(Guard):
    def check(self, tree: Checkout, files: list[str]) -> list[Finding]:
        table = _Table(tree)
        return [finding for path in files for finding in self._file(table, path)]

    def _file(self, table: "_Table", path: str) -> Iterator[Finding]:
        root = parse(path, table.tree.read(path) or b"")
        assert root
        complete = True
        for node in (node for node in walk(root) if node.type == "preproc_include" and not _conditional(node)):
            name = text(node, "path")[1:-1]
            if not table.headers(path, name) and not _system_header(name):
                complete = False
                if text(node, "path").startswith('"') and not table.built(path, name):
                    real = {posixpath.basename(each) for each in table.paths}
                    yield invented(path, line_of(node), name, f"There is no header `{name}`", real)
        visible, missing = table.visible(path)
        self.unchecked |= missing
        if not complete or missing:  # an absent library may declare anything
            return
        own = table.declared(path)
        for node, name in _calls(root):
            known = name in own or name in visible or _OF_THE_COMPILER.fullmatch(name)
            if not known and not _conditional(node) and not table.declares(name):
                real = own | {each for each in visible if not each.startswith("_")}
                yield invented(path, line_of(node), name, f"No function `{name}` is declared anywhere", real)


class _Table:
    """The repository's symbols. A file is read only when a name has not been found nearer."""

    def __init__(self, tree: Checkout) -> None:
        self.tree = tree
        self.paths = [path for path in tree.files if path.endswith((*C.suffixes, ".inc", ".inl", ".def"))]
        self.declared = cache(self._declared)
        self.source = cache(self._source)

    def headers(self, includer: str, name: str) -> list[str]:
        """The repository's files that an #include may refer to.

        Only the build knows the include paths, so any file whose path ends in the name will do.
        """
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
        ending = "/" + re.sub(r"^(\.\.?/)+", "", name)
        return (
            [beside] if beside in self.tree.file_set else [path for path in self.paths if f"/{path}".endswith(ending)]
        )

    def built(self, includer: str, name: str) -> bool:
        """Whether the build may make the header, or fetch it."""
        stem = posixpath.basename(name).partition(".")[0]
        templates = (path for path in self.tree.files if posixpath.basename(path).startswith(f"{stem}."))
        made = any(not path.endswith(C.suffixes) for path in templates) or stem.endswith(
            ("config", "version", "export")
        )
        return made or "/" in name or generated(self.tree, posixpath.join(posixpath.dirname(includer), name))

    def visible(self, path: str) -> tuple[set[str], set[str]]:
        """The names that a file's includes bring, and the includes that are neither here nor installed."""
        names: set[str] = set()
        missing: set[str] = set()
        seen = {path}
        queue = [path]
        for includer in queue:
            source = self.source(includer)
            for match in _INCLUDE.finditer(source):
                own = self.headers(includer, match[2])
                names.update(*map(self.declared, own), () if own else _system_words(match[2]))
                queue += [header for header in own if header not in seen]
                seen.update(own)
                depth = len(re.findall(r"#\s*if", lead := source[: match.start()])) - len(
                    re.findall(r"#\s*endif", lead)
                )
                if not own and not _system_header(match[2]) and depth <= (includer != path):
                    missing.add(match[2])
        return names, missing

    def declares(self, name: str) -> bool:
        """Whether any file in the repository declares this name, or has a macro that could form it."""
        mentions = (path for path in self.paths if name in self.source(path))
        # A macro can paste a name together, and then no file spells it out.
        pasted = (
            re.findall(r"(\w{3,})\s*##|##\s*(\w{3,})", self.source(path))
            for path in self.paths
            if "##" in self.source(path)
        )
        return any(name in self.declared(path) for path in mentions) or any(
            name.startswith(start) if start else name.endswith(end) for parts in pasted for start, end in parts
        )

    def _source(self, path: str) -> str:
        return (self.tree.read(path) or b"").decode(errors="replace")

    def _declared(self, path: str) -> set[str]:
        """The names that a file may declare: all that it uses other than in a call.

        A stricter test would miss declarations made by macros.
        """
        root = parse(path, self.source(path).encode())
        words = Counter(_WORD.findall(_COMMENT_OR_STRING.sub(" ", self.source(path))))
        return set(words - Counter(name for _, name in (_calls(root) if root else ())))


def _calls(root: Node) -> Iterator[tuple[Node, str]]:
    """Each call inside a function, with the name called.

    Templates are skipped, as what they call depends on their arguments.
    """
    for node in walk(root):
        if node.type == "call_expression" and (called := re.search(r"(?:^|::|\.|->)(\w+)$", text(node, "function"))):
            around = {each.type for each in ancestors(node)}
            if "compound_statement" in around and not around & {"template_declaration", "ERROR"}:
                yield node, called[1]


def _conditional(node: Node) -> bool:
    """Whether the node is under an #if other than the include guard, and so may be meant for another system."""
    conditions = (each for each in ancestors(node) if each.type in ("preproc_if", "preproc_ifdef"))
    return any(not re.match(r"#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\b", text(each)[:300]) for each in conditions)


@cache
def _system_folders() -> list[Path]:
    return [folder for pattern in _SYSTEM for folder in sorted(Path("/").glob(pattern))]


@cache
def _system_header(name: str) -> tuple[Path, ...]:
    inside = not name.startswith("/") and ".." not in name
    return tuple(folder / name for folder in _system_folders() if inside and os.path.isfile(folder / name))  # noqa: PTH113


@cache
def _system_file(path: Path) -> tuple[frozenset[str], list[Path]]:
    """Its words, and the files that it includes."""
    source = path.read_text(errors="replace")
    included = [each for _, name in _INCLUDE.findall(source) for each in _system_header(name) or [path.parent / name]]
    return frozenset(_WORD.findall(_COMMENT_OR_STRING.sub(" ", source))), [
        each.resolve() for each in included if each.is_file()
    ]


@cache
def _system_words(name: str) -> frozenset[str]:
    queue = list(_system_header(name))
    for path in queue:
        queue += [each for each in dict.fromkeys(_system_file(path)[1]) if each not in queue]
    return frozenset[str]().union(*(_system_file(path)[0] for path in queue))
