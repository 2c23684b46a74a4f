"""Reads the files that people write: plain text, and YAML checked against a model."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from blackboard.errors import UsageError, suggestion

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 1_000_000  # with aliases expanded

M = TypeVar("M", bound=BaseModel)

_NO_BREAK_SPACE = "\u00a0"
_MISPLACED_SPACE = re.compile(rf"[ -]*([\w.]+:)?{_NO_BREAK_SPACE}")  # in the indent, or after a dash or a key
_UNSEEN = {  # characters that editors and chat windows insert, and YAML's own errors do not name
    "\t": "a tab is not allowed here. Indent with spaces",
    _NO_BREAK_SPACE: "this line has a no-break space. Use plain spaces",
    "```": "a Markdown fence is not YAML. Remove it",
}


class Document(BaseModel):
    """A block of a user's file. An empty section takes its default; an unknown key is an error."""

    model_config = ConfigDict(coerce_numbers_to_str=True, validate_by_name=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        known = {field.alias or name for name, field in cls.model_fields.items()}
        for key in data:
            if key not in known and key not in cls.model_fields:
                context = {"key": key, "hint": suggestion(str(key), known)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'. {hint}", context)
        return {key: value for key, value in data.items() if value is not None}


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text (see byte {error.start}). Save it as UTF-8.") from error
    if len(text) > limit:
        raise UsageError(f"{path} is longer than the limit of {limit:,} characters.")
    return text


def read_document(path: Path, model: type[M], may_be_empty: bool = True) -> M:
    """The YAML file as a `model`. Any fault is a UsageError with file, line and cause."""
    text = read_text(path)
    try:
        _check_shape(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if not root and not may_be_empty:
            raise UsageError(f"{path} is empty. Write what is meant in it, or leave the option out.")
        return model.model_validate(loader.construct_document(root) if root else {})
    except yaml.MarkedYAMLError as error:
        unfinished_key = error.context == "while scanning a simple key"  # noticed only on a later line
        mark = error.context_mark if unfinished_key else error.problem_mark
        line = mark.line if mark else 0
        _refuse_no_break_space(path, text, line + 1)
        written = "".join(text.split("\n")[line : line + 1])
        cause = next((cause for sign, cause in _UNSEEN.items() if sign in written), error.problem)
        raise UsageError(f"{path}:{line + 1}: {cause}.") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not YAML: {str(error).splitlines()[0]}. Save it as UTF-8 text.") from error
    except ValidationError as error:
        _refuse_no_break_space(path, text, max(_line_of(root, where) for where, _ in faults(error)))
        lines = [f"{path}:{_line_of(root, where)}: {cause}" for where, cause in faults(error)]
        raise UsageError("\n".join(lines[:10])) from error


def _refuse_no_break_space(path: Path, text: str, fault_line: int) -> None:
    """Raise UsageError for a no-break space where YAML needs a plain one, on or before `fault_line`.

    Earlier lines are searched too, because the fault that it causes may show only later.
    """
    for number, line in reversed(list(enumerate(text.split("\n")[:fault_line], 1))):
        if _MISPLACED_SPACE.match(line):
            raise UsageError(f"{path}:{number}: {_UNSEEN[_NO_BREAK_SPACE]}.")


def faults(error: ValidationError) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Each fault's place in the data, and its cause in a line."""
    for fault in error.errors():
        place = ".".join(map(str, fault["loc"]))
        key = (fault["ctx"]["key"],) if fault["type"] == "unknown_key" else ()
        yield (*fault["loc"], *key), (f"{place}: " if place else "") + fault["msg"].removeprefix("Value error, ")


class _Loader(yaml.CSafeLoader):
    """A YAML loader that refuses duplicate keys, and keeps as strings values such as 1.10, 007, no and dates."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"duplicate key {key.value!r}", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_plain(self, node: yaml.ScalarNode) -> object:
        text: str = node.value
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        try:
            number = int(text) if node.tag.endswith("int") else float(text)
        except ValueError:
            return text
        return number if str(number) == text else text


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_plain)


def _check_shape(text: str) -> None:
    """Refuse tags, deep nesting and alias bombs from the event stream, before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        problem = ""
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                problem = "an alias refers to the block that holds it"
            count += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += 1
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            problem = "a value starts with `!`, which YAML takes for a tag. Put it in quotes"
        if len(opened) > MAX_DEPTH:
            problem = f"nested deeper than the limit of {MAX_DEPTH} levels"
        if count > MAX_VALUES:
            problem = f"more than the limit of {MAX_VALUES:,} values, with aliases expanded"
        if problem:
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _line_of(node: yaml.Node | None, where: tuple[Any, ...]) -> int:
    line = 0
    for step in where:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == str(step):
                    line = key.start_mark.line
                    node = value
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1
