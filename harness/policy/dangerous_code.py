"""Finds code that runs a string: `eval`, and shell calls on a built string. Comments and strings are not code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

from harness.actions.edits import Edit
from harness.policy.commands.calls import SHELLS, program_of
from harness.policy.parsing import descendants, text_of

_GRAMMARS = {
    **dict.fromkeys((".py", ".pyw"), ("python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
}
_WORTH_PARSING = re.compile(rb"\b(eval|exec|system|popen|subprocess|create_subprocess_\w+|child_process|Function)\b")

_EVALS = {"python": ("eval", "exec"), "javascript": ("eval", "Function")}
_SHELL_CALLS = {
    *("os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput", "asyncio.create_subprocess_shell"),
    *("child_process.exec", "child_process.execSync"),
}
_SPAWNERS = ("subprocess.", "child_process.", "asyncio.create_subprocess_exec")  # these use a shell only if told to
_GLOBAL = re.compile(r"^(builtins|__builtins__|window|globalThis|global)\.")
_MODULE = re.compile(r"""^(?:await\s+)?(?:require|import|__import__)\(['"](?:node:)?(\w+)['"]\)""")
_ARGUMENT_LISTS = ("list", "tuple", "array")


@dataclass(frozen=True)
class Danger:
    path: str
    line: int
    function: str
    code: str

    def __str__(self) -> str:
        if "." in self.function:
            why = "hands a built string to a shell. Give the program and its arguments as a list, with no shell"
        else:
            why = "runs a string as code. Parse the data (as JSON, say, or with ast.literal_eval), or use a table"
        return f"{self.path}:{self.line}: `{self.code}` {why}."


def added_dangers(edits: Sequence[Edit]) -> list[Danger]:
    """The dangerous calls that one action adds. Keeping, moving or rewording an existing call adds none."""
    after = [danger for edit in edits for danger in _dangers(edit.path, edit.after)]
    before = [danger for edit in edits for danger in _dangers(edit.path, edit.before)] if after else []
    grown = Counter(each.function for each in after) - Counter(each.function for each in before)
    known = Counter((each.path, each.code) for each in before)
    added = []
    for danger in after:
        known[danger.path, danger.code] -= 1
        if danger.function in grown and known[danger.path, danger.code] < 0:
            added.append(danger)
    return added


def _dangers(path: str, source: bytes | None) -> Iterator[Danger]:
    suffix = PurePosixPath(path).suffix.lower()
    if source and not suffix and re.match(rb"#!.*python", source):
        suffix = ".py"
    if not source or suffix not in _GRAMMARS or not _WORTH_PARSING.search(source):
        return
    nodes = list(descendants(Parser(_language(*_GRAMMARS[suffix])).parse(source).root_node))
    names = _Names(nodes)
    evals = _EVALS["python" if suffix.startswith(".py") else "javascript"]
    for node in nodes:
        if node.type in ("call", "call_expression", "new_expression"):
            function = names.full(
                text_of(node.child_by_field_name("function") or node.child_by_field_name("constructor"))
            )
            if function in evals or _feeds_shell(function, node, names):
                yield Danger(path, node.start_point.row + 1, function, " ".join(text_of(node).split())[:80])


@cache
def _language(name: str, function: str) -> Language:
    return Language(getattr(import_module(f"tree_sitter_{name}"), function)())


class _Names:
    """What a file's names stand for, with no regard to scopes."""

    def __init__(self, nodes: list[Node]) -> None:
        self._origins: dict[str, str] = {}
        self._values: dict[str, list[Node | None]] = defaultdict(list)
        for node in nodes:
            self._note(node)

    def full(self, name: str) -> str:
        """The qualified name, with imports followed: `sp.run` is `subprocess.run`."""
        head, dot, rest = _MODULE.sub(r"\1", name).partition(".")
        return _GLOBAL.sub("", self._origins.get(head, head) + dot + rest)

    def value(self, node: Node) -> Node:
        """The value assigned to a name that is assigned only once. Any other node is returned as it is."""
        bound = self._values[text_of(node)] if node.type == "identifier" else []
        return bound[0] or node if len(bound) == 1 else node

    def is_fixed(self, node: Node) -> bool:
        node = self.value(node)
        if node.type in ("concatenated_string", "parenthesized_expression", *_ARGUMENT_LISTS):
            return all(child.type != "identifier" and self.is_fixed(child) for child in _parts(node))
        holes = any(child.type in ("interpolation", "template_substitution") for child in node.children)
        return node.type in ("string", "template_string") and not holes

    def _note(self, node: Node) -> None:
        field = node.child_by_field_name
        match node.type:
            case "import_statement" if source := field("source"):
                self._bind(node.named_children[0], text_of(source).strip("'\"").removeprefix("node:"))
            case "import_statement" | "import_from_statement":
                prefix = f"{text_of(module)}." if (module := field("module_name")) else ""
                for name in node.children_by_field_name("name"):
                    original, _, alias = " ".join(text_of(name).split()).partition(" as ")
                    self._origins[alias or original] = prefix + original
            case "function_definition" | "function_declaration" if not _is_method(node):
                self._origins[text_of(field("name"))] = "own"
            case "parameters" | "formal_parameters" | "lambda_parameters":
                for name in descendants(node):
                    self._values[text_of(name) if name.type == "identifier" else ""].append(None)
            case "augmented_assignment" | "augmented_assignment_expression" | "for_statement" | "for_in_statement":
                self._values[text_of(field("left"))].append(None)
            case "assignment" | "assignment_expression" | "variable_declarator":
                target = field("left") or field("name")
                value = field("right") or field("value")
                self._values[text_of(target)].append(value)
                origin = re.sub(r"^(?:util\.)?promisify\((.*)\)$", r"\1", text_of(value))
                if target and re.fullmatch(r"[\w.]+", origin := self.full(origin)) and _is_watched(origin):
                    self._bind(target, origin)

    def _bind(self, target: Node, origin: str) -> None:
        """Record that `target` refers to `origin`.

        The target is a name, a whole module, or members as in `{a, b as c, d: e}`.
        """
        whole, _, members = text_of(target).partition("{")
        for name in re.findall(r"[\w$]+", whole)[-1:]:
            self._origins[name] = origin
        for member, alias in re.findall(r"([\w$]+)(?:\s*(?::|\bas\b)\s*([\w$]+))?", members):
            self._origins[alias or member] = f"{origin}.{member}"


def _is_watched(origin: str) -> bool:
    return origin in ("eval", "child_process", *_SHELL_CALLS) or origin.startswith(_SPAWNERS)


def _is_method(function: Node) -> bool:
    outer = function.parent
    while outer and outer.type in ("block", "decorated_definition"):
        outer = outer.parent
    return bool(outer and outer.type == "class_definition")


def _parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _feeds_shell(function: str, call: Node, names: _Names) -> bool:
    if function not in _SHELL_CALLS and not function.startswith(_SPAWNERS):
        return False
    words = []
    shell = function in _SHELL_CALLS
    for argument in _parts(call.child_by_field_name("arguments")):
        if argument.type in ("keyword_argument", "object"):
            shell |= bool(re.search(r"(^|[{,]\s*)shell\s*[=:](?!\s*(False|false|None|0)\b)", text_of(argument)))
            if text_of(argument.child_by_field_name("name")) in ("args", "cmd", "command"):
                words += _parts(argument)[-1:]
        else:
            words.append(argument)
    if shell:
        command = words[:1] + [word for word in words[1:] if word.type == "array"]
        return not all(map(names.is_fixed, command))
    words = [
        part for word in map(names.value, words) for part in (_parts(word) if word.type in _ARGUMENT_LISTS else [word])
    ]
    texts = [text_of(word).strip("'\"`") for word in words]
    scripts = [word for flag, word in zip(texts, words[1:], strict=False) if re.fullmatch(r"-[a-z]*c", flag)]
    return bool(scripts) and program_of(texts[0]) in SHELLS and not names.is_fixed(scripts[0])
