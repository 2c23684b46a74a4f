"""Reads and changes one setting. The file is replaced only by one that is valid and differs in nothing else."""

import codecs
import io
import re
import shutil
import tempfile
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from blackboard.documents import read_document, read_text
from blackboard.errors import UsageError, suggestion
from controller.config import load_settings
from knowledge_sources.settings import Settings

_IDLE = re.compile(r"(---)?\s*(#.*\n)?")  # a line with no data
_YAML_VALUE = re.compile(r"[\[{]|-?\w[\w.]*$")  # all else is text as it stands


def value_at(settings: Settings, key: str) -> Any:
    value = settings.model_dump(mode="json")
    steps = key.split(".") if key else []
    if len(steps) > 1 and steps[0] == "agents":  # also one that the file does not name
        value["agents"][steps[1]] = settings.agent(steps[1]).model_dump(mode="json")
    for step in steps:
        if not isinstance(value, dict) or step not in value:
            hint = suggestion(step, value) if isinstance(value, dict) else "`maestro config get` lists them."
            raise UsageError(f"There is no setting {key!r}. {hint}")
        value = value[step]
    return value


def set_value(file: Path, key: str, written: str) -> None:
    file = file.resolve()
    steps = key.split(".")  # a link stays a link
    text, raw = (read_text(file), file.read_bytes()) if file.exists() else ("", b"")
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, file.name)
        try:
            draft.write_text(changed := _with_value(text, steps, written), encoding="utf-8")
            load_settings(Path(folder), draft)
        except (YAMLError, UnicodeError, RecursionError) as error:
            if text:
                read_document(file, Settings)  # if the fault is the file's, this names its line
            raise UsageError(f"{written[:80]!r} is not a valid value for {key}. Nothing was changed.") from error
        except UsageError as error:
            causes = re.sub(rf"{re.escape(str(draft))}:\d+: ", "", str(error))
            raise UsageError(f"{causes}\n{file} was not changed.") from error
        after = before = read_document(draft, Settings).model_dump(exclude_unset=True)
    with suppress(UsageError):  # a file with a wrong value can be fixed this way
        before = read_document(file, Settings).model_dump(exclude_unset=True)
    if _without(before, steps) != _without(after, steps):
        raise UsageError(f"{file} shares {key} with other keys through a YAML alias. Change it in an editor.")
    content = changed.replace("\n", "\r\n" if b"\r\n" in raw else "\n").encode()
    if raw.startswith(codecs.BOM_UTF8):
        content = codecs.BOM_UTF8 + content
    _replace(file, content)


def _with_value(text: str, steps: list[str], written: str) -> str:
    # ruamel drops the comments before `---`, and those of a file that holds nothing else.
    ended = text.removesuffix("\n") + "\n" if text else ""
    heading = "".join(takewhile(_IDLE.fullmatch, ended.splitlines(keepends=True)))
    yaml = YAML()
    text = text[len(heading) :]
    yaml.preserve_quotes = True
    yaml.width = 10_000
    yaml.representer.add_representer(type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null"))
    block = root = yaml.load(text) or CommentedMap()
    if not isinstance(root, dict):
        raise YAMLError
    _, indent, dash = load_yaml_guess_indent(text)
    nested = re.search(r":(?: +#.*)?\n( +)\w", text)
    yaml.indent(mapping=len(nested[1]) if nested else 2, sequence=indent or 2, offset=dash or 0)
    for step in steps[:-1]:
        if not isinstance(block.get(step), dict):
            block[step] = CommentedMap()
        block = block[step]
    block[steps[-1]] = yaml.load(written) if _YAML_VALUE.match(written) else written
    yaml.dump(root, output := io.StringIO())
    return heading + output.getvalue()


def _without(block: dict[str, Any], steps: list[str]) -> dict[str, Any]:
    """The settings without one key, and without the blocks that are empty once it is gone."""
    first, *deeper = steps
    rest = _without(block[first], deeper) if deeper and isinstance(block.get(first), dict) else {}
    return {key: value for key, value in block.items() if key != first} | ({first: rest} if rest else {})


def _replace(file: Path, content: bytes) -> None:
    new = file.with_name(f".{file.name}.new")
    try:
        file.parent.mkdir(exist_ok=True)
        new.write_bytes(content)
        if file.exists():
            shutil.copymode(file, new)
        new.replace(file)
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. It was not changed.") from error
