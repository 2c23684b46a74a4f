"""What all entities share: one Redis hash each, with fields that a person can read."""

import json
from enum import StrEnum
from functools import cache
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict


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

    @classmethod
    def key_of(cls, id: str) -> str:
        """The key below the run's prefix. An entity of which a run has only one has no id in its key."""
        return f"{cls.kind}:{id}"

    def encode(self) -> dict[str, str]:
        text = _text_fields(type(self))
        return {
            name: value if name in text else json.dumps(value, ensure_ascii=False)
            for name, value in self.model_dump(mode="json").items()
        }

    @classmethod
    def decode(cls, fields: dict[str, str]) -> Self:
        text = _text_fields(cls)
        return cls.model_validate({name: raw if name in text else json.loads(raw) for name, raw in fields.items()})


@cache
def _text_fields(kind: type[Entity]) -> frozenset[str]:
    return frozenset(
        field.alias or name
        for name, field in kind.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, str)
    )
