"""A walk-through: the steps that a user takes in a browser, and the record of how they went."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_serializer, model_validator

from blackboard.documents import Document

WALK_PREFIX = "browse: "  # of a walk-through's title

_SECRET_LABEL = re.compile(r"passw|passphrase|secret|token", re.I)

_FieldValue = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]


class Step(Document):
    """One thing that a user does or sees. It has exactly one key."""

    goto: str = Field(default="", description="A path of the app")
    fill: dict[str, _FieldValue] = Field(default={}, description="Values by their fields' labels or placeholders")
    click: str = Field(default="", description="The name of a button or link, or other text")
    press: str = Field(default="", description="A key, such as Enter")
    see: str = Field(default="", description="Text that the page must show")
    not_see: str = Field(default="", description="Text that it must not show")

    @field_validator("goto")
    @classmethod
    def _in_the_app(cls, path: str) -> str:
        if re.match(r"(?!http://)[a-z][\w+.-]*:", "".join(path.split()), re.I) or not path.isprintable():
            raise ValueError(f"{path!r} is no address of the app. Give a path, as in /orders/1")
        return path

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if len(self.as_written()) != 1:
            raise ValueError(f"a step has exactly one of {', '.join(type(self).model_fields)}. Start each with a dash")
        return self

    @model_serializer
    def as_written(self) -> dict[str, Any]:
        return {name: value for name, value in self if (value.strip() if isinstance(value, str) else value)}

    def __str__(self) -> str:
        """For people, and so without a password's value."""
        [(action, value)] = self.as_written().items()
        if self.fill:
            shown = {label: "[masked]" if _SECRET_LABEL.search(label) else text for label, text in self.fill.items()}
            value = ", ".join(f"{label} = {text}" for label, text in shown.items())
        return f"{action} {value}"


def title_of_walk(steps: Sequence[Step]) -> str:
    """Names a walk-through in evidence, failures and proof."""
    return WALK_PREFIX + "; ".join(map(str, steps))


class WalkRecord(BaseModel):
    """What is kept of one playing of a walk-through. Secrets in its text are masked."""

    before: str = ""  # the id of a screenshot on the run's base
    after: str = ""  # and of one on the tree that was judged
    on_base: str = ""  # how it fails there; empty if it passes
    traffic: list[str] = []  # each request with its answer
    output: str = ""  # the end of the app's
