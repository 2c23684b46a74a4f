"""The table of languages, and what it says about a file."""

from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

from gates.languages.base.toolchain import Toolchain
from gates.languages.c import C
from gates.languages.dotnet import DotNet
from gates.languages.go import Go
from gates.languages.java import Java
from gates.languages.node.toolchain import NODE
from gates.languages.python.toolchain import PYTHON
from gates.languages.ruby import Ruby
from gates.languages.rust import Rust
from gates.languages.swift import Swift

TOOLCHAINS: list[Toolchain] = [PYTHON, NODE, Rust(), Go(), Java(), DotNet(), Ruby(), Swift(), C]
"""In the order of detection."""

_BY_SUFFIX = {suffix: toolchain for toolchain in TOOLCHAINS for suffix in toolchain.suffixes}


def toolchain_of(path: str) -> Toolchain | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)


def language_of(path: str) -> Language | None:
    """The file's tree-sitter grammar."""
    toolchain = toolchain_of(path)
    return _load(toolchain.grammar_of(path)) if toolchain else None


def parse(path: str, source: bytes) -> Node | None:
    """The root node, or None for a language with no grammar."""
    language = language_of(path)
    return Parser(language).parse(source).root_node if language else None


@cache
def _load(grammar: str) -> Language:
    module, _, function = grammar.partition(":")
    return Language(getattr(import_module(module), function or "language")())
