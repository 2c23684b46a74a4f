"""Reads the published data sets: SWE-bench, SWE-bench Pro and SWE-EVO."""

import ast
import json
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from blackboard.documents import read_text
from blackboard.errors import UsageError

_MAX_CHARACTERS = 2**30
_SUFFIXES = (".json", ".jsonl", ".parquet")


def _as_list(value: object) -> object:
    """SWE-bench holds a list as JSON text, and SWE-bench Pro as a Python literal."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except ValueError:
        try:
            return ast.literal_eval(value)
        except SyntaxError as error:
            raise ValueError("it is no list of tests") from error


Tests = Annotated[list[str], BeforeValidator(_as_list)]


class Instance(BaseModel):
    instance_id: str = Field(pattern=r"^\w[\w.-]*$")
    repo: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    base_commit: str = Field(pattern=r"^[0-9a-f]{7,64}$")
    problem_statement: str = Field(min_length=1)
    requirements: str | None = None  # Pro gives this and the next to agents too
    interface: str | None = None
    patch: str
    test_patch: str
    fail_to_pass: Tests = Field(validation_alias=AliasChoices("FAIL_TO_PASS", "fail_to_pass"))
    pass_to_pass: Tests = Field(default=[], validation_alias=AliasChoices("PASS_TO_PASS", "pass_to_pass"))

    @property
    def touched(self) -> set[str]:
        return set(re.findall(r'^diff --git .* "?b/(.+?)"?\r?$', self.patch, re.M))

    @property
    def requirement(self) -> str:
        parts = {"Requirements": self.requirements, "New interfaces": self.interface}
        return "\n\n".join([self.problem_statement, *(f"## {name}\n\n{text}" for name, text in parts.items() if text)])


def read_instances(path: Path) -> list[Instance]:
    """From one file, or from each data file in a folder."""
    files = sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES) if path.is_dir() else [path]
    return [instance for file in files for instance in _instances_in(file)]


def _instances_in(file: Path) -> list[Instance]:
    instances: list[Instance] = []
    try:
        for record in _parquet_records(file) if file.suffix == ".parquet" else _json_records(file):
            instances.append(Instance.model_validate(record))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']}"
        raise UsageError(f"{file}: record {len(instances) + 1} is no SWE-bench instance ({cause}).") from error
    except (ValueError, RecursionError) as error:
        advice = "Give .parquet, .json or .jsonl."
        raise UsageError(f"{file}: record {len(instances) + 1} is not JSON ({error}). {advice}") from error
    return instances


def _json_records(file: Path) -> Iterator[object]:
    """The file holds an array of records, or records one after another."""
    text = read_text(file, _MAX_CHARACTERS)
    decoder = json.JSONDecoder()
    position = 0
    while start := re.compile(r"\S").search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield from value if isinstance(value, list) else [value]


def _parquet_records(file: Path) -> Iterator[object]:
    try:
        yield from import_module("pyarrow.parquet").read_table(file).to_pylist()
    except ImportError as error:
        raise UsageError(f"Reading {file} needs pyarrow: `pip install pyarrow` where Maestro is installed.") from error
    except (OSError, ValueError) as error:
        raise UsageError(f"{file} cannot be read as Parquet: {error}") from error
