"""Finds the callers that a change to a function or model leaves behind. It needs no contract."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from gates.contracts.checks.violations import Violation
from gates.contracts.reading.scopes import text
from gates.contracts.schemas.signatures import Signature, differences, written
from gates.contracts.sources import is_source
from gates.contracts.symbols import exported_symbols
from gates.contracts.tree import InterfaceTree


def stranded_callers(tree: InterfaceTree) -> Iterator[Violation]:
    if not (base := tree.base):
        return
    paths = sorted(path for path in tree.changed if is_source(path) and path in base.sources.file_set)
    before = {(each.file, each.name): each.signature for each in exported_symbols(base.sources, paths)}
    for symbol in exported_symbols(tree.sources, paths):
        name = symbol.name
        file = symbol.file
        if (
            symbol.kind in ("function", "model", "class")
            and before.get((file, name), symbol.signature) != symbol.signature
        ):
            value = tree.symbol(tree.evaluator.module(file), name)
            old = written(name, base.symbol(base.evaluator.module(file), name))
            new = written(name, value)
            if not any(differences(old, new)):
                continue
            for path, call in _calls_of(tree, name, value):
                if (fault := _misfit(call, old, new, path in tree.changed)) and not _misfit(call, old, old, True):
                    line = call.start_point[0] + 1
                    message = (
                        f"{path}:{line} calls {name}, which is now `{symbol.signature}` ({file}:{symbol.line}): "
                        f"{fault[1]}. Change the call too, or restore the signature."
                    )
                    yield Violation(fault[0], path, line, message, f"{symbol.module}.{name} in {path}", file)


def _calls_of(tree: InterfaceTree, name: str, value: object) -> Iterator[tuple[str, Node]]:
    called = re.compile(rb"\b%s\(" % re.escape(name).encode())
    for path in filter(is_source, tree.sources.files):
        if called.search(tree.sources.code(path) or b"") and (scope := tree.evaluator.module(path).scope):
            for match in called.finditer(scope.unit.source):
                arguments = scope.unit.root.named_descendant_for_byte_range(match.end() - 1, match.end())
                call = arguments and arguments.parent
                callee = call and call.child_by_field_name("function")
                if call and callee and text(callee).endswith(name) and scope.value(callee) is value:
                    yield path, call


def _misfit(call: Node, old: Signature, new: Signature, edited: bool) -> tuple[str, str] | None:
    awaited = call.parent and (call.parent.type.startswith("await") or text(call.parent).endswith(".then"))
    if new.is_async and not old.is_async and not awaited and not edited:
        return "sync_to_async", "it has turned async, and this call is not awaited"
    arguments = [each for each in call.named_children[-1].named_children if not each.is_extra]
    if any("splat" in each.type or "spread" in each.type for each in arguments):
        return None
    named = [text(each.child(0)) for each in arguments if each.type == "keyword_argument"]
    count = len(arguments) - len(named)
    takes = {each.name: not each.optional for each in new.parameters} or {n: r for n, (_, r) in new.fields.items()}
    for name, required in list(takes.items())[count:]:
        if required and name not in named:
            return "newly_required", f"{name} is newly required"
    unknown = [name for name in named if name not in takes]
    if not unknown and count > len(takes):
        unknown = ["one of its arguments"]
    if unknown and new.python and new.complete and not any(each.stars for each in new.parameters):
        return "removed", f"it no longer takes {unknown[0]}"
    return None
