"""What Python and TypeScript files export."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from gates.contracts.reading.parameters import declared_fields
from gates.contracts.reading.scopes import text
from gates.contracts.schemas.annotations import MODELS
from gates.contracts.sources import Sources
from gates.contracts.surface import Symbol

_KINDS = {
    **dict.fromkeys(("function_declaration", "generator_function_declaration", "function_signature"), "function"),
    **dict.fromkeys(("class_declaration", "abstract_class_declaration"), "class"),
    **dict.fromkeys(("interface_declaration", "type_alias_declaration", "enum_declaration"), "type"),
}
_MAX_SIGNATURE = 2000


def module_of(path: str) -> str:
    """The name by which a contract refers to this file: dotted for Python, or else its path without the suffix."""
    stem = path.rpartition(".")[0]
    if not path.endswith(".py"):
        return stem
    return re.sub(r"^(.*/)?src/|/__init__$", "", stem).replace("/", ".")


def heading(node: Node) -> str:
    """A definition up to its body, on one line."""
    body = node.child_by_field_name("body")
    written = (node.text or b"")[: body.start_byte - node.start_byte if body else None]
    return _one_line(written.decode(errors="replace")).rstrip(":")


def _one_line(written: str) -> str:
    if "\n" in written:
        written = re.sub(r"(?m)(^|\s)(#|//) .*$|/\*(?s:.*?)\*/", "", written)
        written = re.sub(r",? \)", ")", " ".join(written.split()).replace("( ", "("))
    return written.strip()[:_MAX_SIGNATURE]


def exported_symbols(sources: Sources, paths: Iterable[str]) -> list[Symbol]:
    found: list[Symbol] = []
    classes: list[tuple[Symbol, set[str], str]] = []
    for path in paths:
        if not (parsed := sources.parse(path, keep=False)):
            continue
        module = module_of(path)
        for kind, name, node, signature in (_python if path.endswith(".py") else _script)(parsed[1]):
            found.append(Symbol(kind, module, name, path, node.start_point[0] + 1, signature))
            if bases := node.child_by_field_name("superclasses"):
                fields = [
                    f"{name}: {text(of)}{' = ...' if default else ''}" for name, of, default in declared_fields(node)
                ]
                classes.append((found[-1], set(re.findall(r"\w+", text(bases))), "; ".join(fields)))
    models = set(MODELS)
    while heirs := [each for each in classes if each[0].kind == "class" and each[1] & models]:
        for symbol, _, body in heirs:
            symbol.kind = "model"
            symbol.signature = f"{symbol.signature}: {_one_line(body) or '...'}"
            models.add(symbol.name)
    return found


def _python(root: Node) -> Iterator[tuple[str, str, Node, str]]:
    for statement in root.named_children:
        node = statement.named_children[-1] if statement.type == "decorated_definition" else statement
        if node.type.endswith("_definition") and (name := text(node.child_by_field_name("name")))[:1] != "_":
            yield node.type.partition("_")[0], name, node, heading(node)


def _script(root: Node) -> Iterator[tuple[str, str, Node, str]]:
    declared: dict[str, tuple[str, Node, str]] = {}
    exported: list[str] = []
    for statement in root.named_children:
        is_export = statement.type == "export_statement"
        node = (statement.child_by_field_name("declaration") if is_export else None) or statement
        found = {}
        if kind := _KINDS.get(node.type):
            signature = _one_line(text(node)) if kind == "type" else heading(node)
            found[text(node.child_by_field_name("name"))] = kind, node, signature
        elif node.type in ("lexical_declaration", "variable_declaration"):
            for each in node.named_children:
                name = text(each.child_by_field_name("name"))
                value = each.child_by_field_name("value")
                if value and value.type in ("arrow_function", "function_expression"):
                    found[name] = "function", each, f"const {name} = {heading(value)}".removesuffix(" =>")
                elif name.isidentifier():
                    found[name] = "value", each, _one_line(f"const {name}{text(each.child_by_field_name('type'))}")
        elif is_export and not statement.child_by_field_name("source") and statement.named_child_count:
            last = statement.named_children[-1]
            exported += [text(each.child(0)) for each in last.named_children if each.type == "export_specifier"]
            exported += [text(last)] if last.type == "identifier" else []
        declared |= found
        exported += found if is_export else []
    for name in dict.fromkeys(exported):
        if name in declared:
            yield declared[name][0], name, *declared[name][1:]
