"""Reads a bash script with tree-sitter, and lists its simple commands with their quotes removed."""

import itertools
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from harness.policy.parsing import descendants, text_of

UNKNOWN = "\0"
"""Stands in a word for what only running the script would tell. No real argument can hold it."""

MAX_HEREDOCS = 50
MAX_NESTING = 200

_BASH = Language(tree_sitter_bash.language())
_HEREDOC = re.compile(rb"<<(-?)[ \t]*((?:'[^'\n]*'|\"[^\"\n]*\"|[^\s;&|<>()'\"])+)((?:\\\n|[^\n])*)\n?")
_INPUT = b"999999999"  # marks a redirect whose word is the input itself. No process can have such a descriptor
_WRITING = {">", ">>", ">|", "&>", "&>>"}


class OpaqueCommand(Exception):
    """The command hides what it would run. Says how, and what to write instead."""


@dataclass
class Simple:
    words: list[str]
    input: str | None = None  # its here-document or here-string


@dataclass
class Script:
    commands: list[Simple] = field(default_factory=list)  # wherever they stand: in pipes, loops, `$(...)`
    targets: list[str] = field(default_factory=list)  # the files that it redirects output to


def parse(script: str) -> Script:
    source = script.encode(errors="replace")
    root = _tree(source)
    for count in itertools.count():
        if b"<<" not in source or (start := _first_heredoc(root)) is None:
            break
        if count == MAX_HEREDOCS:  # each one needs the script parsed again
            raise OpaqueCommand(f"it has more than the limit of {MAX_HEREDOCS} here-documents. Split it")
        source = _as_redirect(source, start)
        root = _tree(source)
    if signs := sorted(node.start_byte for node in descendants(root) if _is_stray_comparison(node)):
        source = b"\\".join(source[start:end] for start, end in itertools.pairwise([0, *signs, len(source)]))
        root = _tree(source)
    if root.has_error:  # The grammar takes a plain `$` before `)`, as in `$(grep py$)`, for an expansion.
        source = re.sub(rb"(?<![\\$])\$(?=\))", rb"\\$", source)
        root = _tree(source)
    if root.has_error:
        raise OpaqueCommand(
            "it cannot be parsed as bash. Check its quotes and brackets, or split it into simpler commands"
        )
    return _Reader(source, list(descendants(root))).script()


def _is_stray_comparison(node: Node) -> bool:
    """Whether the node is a `==` or `=~` used as a plain argument, as in `echo ==`.

    The grammar then looks for a pattern, even on the next line, unless the sign is escaped.
    """
    return node.type in ("==", "=~") and node.parent is not None and node.parent.type in ("command", "ERROR")


def _tree(source: bytes) -> Node:
    root = Parser(_BASH).parse(source).root_node
    level = [root]
    for _ in range(MAX_NESTING):  # the time to read a node grows with its depth
        if not (level := [child for node in level for child in node.children]):
            return root
    raise OpaqueCommand(f"it nests deeper than the limit of {MAX_NESTING} levels. Split it")


def _first_heredoc(root: Node) -> int | None:
    operators = (node for node in descendants(root) if node.type in ("<<", "<<-", "<<<"))
    return next(
        (node.start_byte for node in operators if node.parent and node.parent.type != "binary_expression"), None
    )


def _as_redirect(source: bytes, start: int) -> bytes:
    """Rewrite the here-document or here-string at `start` as a plain redirect.

    The grammar misreads many here-documents, such as `python <<EOF 2>&1 | tail`, but reads plain redirects well.
    """
    head = source[:start] + (b"" if re.search(rb"\s[1-9]$", source[:start][-2:]) else b" ") + _INPUT + b"<"
    if source.startswith(b"<<<", start):
        return head + source[start + 3 :]
    if not (opening := _HEREDOC.match(source, start)):
        raise OpaqueCommand("a here-document has no delimiter")
    tabs, delimiter, rest_of_line = opening.groups()
    bare = re.sub(rb"['\"\\]", b"", delimiter)
    body, *after = re.split(rb"(?m)^%s%s$" % (b"\t*" * len(tabs), re.escape(bare)), source[opening.end() :], maxsplit=1)
    if bare != delimiter:
        quoted = shlex.quote(body.decode()).encode()
    else:
        quoted = b'"%s"' % re.sub(rb'(?s)\\[^"]|\\?"', lambda found: _in_quotes(found[0]), body)
    return head + quoted + rest_of_line + b"".join(after)


def _in_quotes(piece: bytes) -> bytes:
    return {b'"': rb"\"", rb"\"": rb"\\\""}.get(piece, piece)


class _Reader:
    def __init__(self, source: bytes, nodes: list[Node]) -> None:
        self._source = source
        self._nodes = nodes
        self._values = {"HOME": "~"}
        names = Counter(text_of(node) for node in nodes if node.type == "variable_name" and not _is_read(node))
        for node in nodes:  # a variable that is set once stands for its value
            if node.type == "variable_assignment" and (value := node.child_by_field_name("value")):
                name = text_of(node.children[0])
                if names[name] == 1 and node.children[1].type == "=":
                    self._values[name] = self._value(value)[:1000]

    def script(self) -> Script:
        script = Script()
        parts = {node.end_byte: [*node.children] for node in self._nodes if node.type == "command"}
        for node in self._nodes:
            _check_readable(node)
            if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
                parts.get(body.end_byte, []).extend(node.children[1:])  # they belong to its last command
            elif node.type == "file_redirect" and _WRITING & {child.type for child in node.children}:
                script.targets += [self._value(target) for target in node.children_by_field_name("destination")[:1]]
        script.commands = [simple for each in parts.values() if (simple := self._simple(each)).words]
        return script

    def _simple(self, parts: list[Node]) -> Simple:
        simple = Simple([])
        end = 0
        for part in parts:
            if part.type == "file_redirect" and part.children[0].text == _INPUT:
                simple.input = self._value(part.children[2])
        for node in _arguments(parts):
            value = self._value(node)
            words = value.split() if node.type in ("simple_expansion", "expansion") else [value]
            if words and simple.words and not self._source[end : node.start_byte].replace(b"\\\n", b""):
                simple.words[-1] += words.pop(0)  # the grammar splits a word at a continued line
            simple.words += words
            end = node.end_byte
        return simple

    def _value(self, node: Node) -> str:
        text = text_of(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return os.fsencode(text[2:-1]).decode("unicode_escape", errors="replace")
            case "simple_expansion" | "expansion":
                return self._values.get(text.strip().strip("${}"), UNKNOWN)
            case "string":
                return self._quoted(node)
            case "concatenation" | "translated_string":
                return "".join(map(self._value, node.named_children))
            case "word" | "number" if not node.named_children:
                return re.sub(r"(?s)\\(.)", r"\1", text.replace("\\\n", ""))
        return UNKNOWN if node.is_named else text

    def _quoted(self, node: Node) -> str:
        pieces = []
        start = self._source.index(b'"', node.start_byte) + 1
        for child in node.named_children:
            if child.type != "string_content":
                # The node may include the space before it.
                sign = child.end_byte - len(text_of(child).lstrip().encode())
                pieces += [_unescaped(self._source[start:sign]), self._value(child)]
                start = child.end_byte
        return "".join([*pieces, _unescaped(self._source[start : node.end_byte - 1])])


def _unescaped(quoted: bytes) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", quoted.decode(errors="replace"))


def _is_read(name: Node) -> bool:
    return bool(name.parent and name.parent.type in ("simple_expansion", "expansion"))


def _arguments(parts: list[Node]) -> Iterator[Node]:
    for part in parts:
        if part.type == "command_name":
            yield from part.children
        elif part.type == "file_redirect":  # the grammar takes all the words after `>file` for files
            closes = any(child.type in (">&-", "<&-") for child in part.children)
            yield from part.children_by_field_name("destination")[0 if closes else 1 :]
        elif part.type not in ("variable_assignment", "subshell", "comment"):
            yield part


def _check_readable(node: Node) -> None:
    """Refuse what the grammar is known to read otherwise than bash does, and a fork bomb."""
    if node.type in ("word", "regex", "extglob_pattern"):
        plain = re.sub(r"(?s)\\.", "", text_of(node))
        if "`" in plain or "$(" in plain:
            raise OpaqueCommand("a substitution stands where it cannot be read. Set a variable to `$(...)` first")
        if plain.startswith("\n"):
            raise OpaqueCommand("a line starts with a backslash. Leave that out")
    elif _is_stray_comparison(node):
        raise OpaqueCommand(f"`{node.type}` stands where it cannot be read. Put it in quotes")
    elif node.type == "command_substitution" and text_of(node).lstrip().startswith("`") and "\\`" in text_of(node):
        raise OpaqueCommand("it nests backticks. Use `$(...)`")
    elif node.type == "function_definition" and (name := node.child_by_field_name("name")):
        piped = (stage for each in descendants(node) if each.type == "pipeline" for stage in each.named_children)
        if sum(text_of(stage).split()[:1] == [text_of(name)] for stage in piped) > 1:
            raise OpaqueCommand("a function pipes into itself, and would start processes without end")
