"""What all entities share: one Redis hash each, with fields that a person can read."""

import json
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict

to_json = json.JSONEncoder(ensure_ascii=False).encode

_KINDS: dict[str, type["Entity"]] = {}


def _plain(name: str) -> str:
    if not 0 < len(name) <= 100 or not all(char.isalnum() or char in "._-" for char in name):
        raise ValueError(f"{name[:100]!r} cannot be an id: use up to 100 letters, digits, dots, dashes and underscores")
    return name


Name = Annotated[str, AfterValidator(_plain)]
"""An id that is safe in a key, a key pattern and a file name."""


class Word(StrEnum):
    """A fixed word, read in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(str(value).strip().upper().replace(" ", "_").replace("-", "_"))


class Entity(BaseModel):
    """Stored at `maestro:<run>:<kind>:<id>`. Text fields are stored as they are, all others as JSON."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: ClassVar[str]

    id: str
    revision: int = 0
    updated_by: str = ""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    @classmethod
    def key_of(cls, id: str) -> str:
        """The key below the run's prefix. An entity of which a run has only one has no id in its key."""
        return f"{cls.kind}:{id}"

    def encode(self) -> dict[str, str]:
        text = _text_fields(type(self))
        return {
            # Most fields are text, a count or an empty list, and starting the encoder is most of a field's cost.
            name: str(value) if name in text or type(value) is int or value == [] else to_json(value)
            for name, value in self.model_dump(mode="json").items()
        }

    @classmethod
    def decode(cls, fields: dict[str, str]) -> Self:
        names = fields.keys() - _text_fields(cls)
        values = json.loads(f"[{','.join([fields[name] for name in names])}]")  # one call is much faster than many
        return cls.model_validate(fields | dict(zip(names, values, strict=True)))


class UnknownEntity(Entity):
    """An entity whose class this process has not loaded. Its fields stay as they are stored."""

    model_config = ConfigDict(extra="allow")

    key_format: ClassVar[str]

    @classmethod
    def key_of(cls, id: str) -> str:
        return cls.key_format.replace("{}", id)

    def encode(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.model_dump().items()}

    @classmethod
    def decode(cls, fields: dict[str, str]) -> Self:
        return cls.model_validate(fields)


def kind_named(name: str, key_format: str) -> type[Entity]:
    if name in _KINDS:
        return _KINDS[name]
    unknown: type[UnknownEntity] = type(name, (UnknownEntity,), {"__module__": __name__})
    unknown.kind = name
    unknown.key_format = key_format
    return unknown


@cache
def _text_fields(kind: type[Entity]) -> frozenset[str]:
    return frozenset(
        field.alias or name
        for name, field in kind.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, str)
    )
