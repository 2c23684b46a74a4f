"""A Python function as a tool: its signature is the schema, and its docstring the description."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, create_model

from knowledge_sources.agent.llm.messages import ToolSpec


class TextWithImage(str):
    """A tool's result, with a JPEG in base64 for a model that takes images."""

    image: str

    def __new__(cls, text: str, image: str) -> Self:
        result = super().__new__(cls, text)
        result.image = image
        return result


class Failed(str):
    """A tool's result, when the call did not do what it was meant to."""


@dataclass(frozen=True)
class Tool:
    """A function that returns text for the model. The tool that ends a job returns a dict instead."""

    function: Callable[..., str | dict[str, Any]]

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
            if name != "self"  # A method can be described before there is an object.
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        parameters = _inlined(schema, schema.pop("$defs", {}))
        del parameters["additionalProperties"]
        description = " ".join((inspect.getdoc(self.function) or "").split())
        return ToolSpec(name=self.name, description=description, parameters=parameters)

    def __call__(self, arguments: dict[str, Any]) -> str | dict[str, Any]:
        """Raises ValidationError for wrong arguments. Models write null for one that they mean to leave out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return self.function(**dict(self.arguments.model_validate(given)))


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """The schema with its references written out, as some servers cannot follow them.

    Titles and defaults are dropped, because they only cost tokens.
    """
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {
        key: _inlined(value, definitions)
        for key, value in schema.items()
        if key not in ("title", "default") or isinstance(value, dict)
    }
