"""The form of a contract's schema."""

import json
import re
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from gates.contracts.http.paths import outline
from gates.contracts.schemas.shapes import is_json_schema, shape_of
from gates.contracts.schemas.signatures import Signature, stated
from gates.contracts.surface import METHODS, SOCKET, Route, Shape

Examples = Annotated[list[Any], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Item(BaseModel):
    """Other keys are allowed, as notes for those who read the contract."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    description: str = ""
    examples: Examples = []

    @model_validator(mode="before")
    @classmethod
    def _no_slips(cls, data: Any) -> Any:
        """Refuse a key that looks like a misspelt field, as its part would go unchecked. Drop keys set to null."""
        if not isinstance(data, dict):
            return data
        for key in data.keys() - cls.model_fields.keys():
            if close := get_close_matches(str(key), cls.model_fields.keys() - data.keys(), 1, 0.85):
                raise ValueError(f"unknown key {key!r}. Did you mean {close[0]!r}?")
        return {key: value for key, value in data.items() if value is not None}


class Endpoint(Item):
    method: str = "GET"
    path: str
    headers: dict[str, Any] = {}
    query: Any = None
    request: Any = None
    response: Any = None

    @field_validator("method")
    @classmethod
    def _known_method(cls, method: str) -> str:
        if method.upper() not in (*METHODS, SOCKET):
            raise ValueError(f"{method!r} is no HTTP method. Use one of {', '.join(METHODS)} or {SOCKET}")
        return method.upper()

    @field_validator("path")
    @classmethod
    def _as_template(cls, path: str) -> str:
        if not path.startswith("/"):
            raise ValueError(f"{path!r} must start with a slash, as in /orders/{{id}}")
        return re.sub(
            r"(?<=/):(\w+)|<(?:\w+:)?(\w+)>", lambda name: f"{{{name[1] or name[2]}}}", path.partition("?")[0]
        )

    @model_validator(mode="after")
    def _sound_shapes(self) -> Self:
        for shape in self.shapes.values():
            _check_shape(shape)
        return self

    @property
    def key(self) -> str:
        return f"{self.method} {outline(self.path)}"

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        written = {"query": self.query, "request": self.request, "response": self.response}
        headers = self.headers if is_json_schema(self.headers) else {name.lower(): "" for name in self.headers}
        return {
            name: shape_of(each) for name, each in (written | {"headers": headers or None}).items() if each is not None
        }

    def route(self) -> Route:
        return Route(self.method, self.path, shapes=self.shapes)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class CodeSymbol(Item):
    module: str = Field(min_length=1)
    signature: str

    @model_validator(mode="after")
    def _readable(self) -> Self:
        assert self.parsed
        return self

    @cached_property
    def parsed(self) -> Signature:
        return stated(self.signature)

    @property
    def key(self) -> str:
        return f"{self.module}.{self.parsed.name}"

    def __str__(self) -> str:
        return self.key


class ChannelMessage(Item):
    """On a queue or a WebSocket."""

    channel: str = ""
    name: str = ""
    payload: Any = None
    model: str = ""  # the class or type that holds it in the owner's code, as module.Name

    @model_validator(mode="after")
    def _examples_fit(self) -> Self:
        if not self.key:
            raise ValueError("a message needs a channel or a name")
        _check_shape(self.shape)
        for example in self.examples:
            if isinstance(example, dict) and (fault := fault_in(example, self.shape)):
                raise ValueError(f"the example {json.dumps(example)[:80]} does not fit the payload: {fault}")
        return self

    @property
    def shape(self) -> Shape:
        return shape_of(self.payload)

    @property
    def key(self) -> str:
        return f"{self.channel} {self.name}".strip()

    def __str__(self) -> str:
        return f"the message {self.key}"


class Login(BaseModel):
    """A POST that comes before the examples. They are sent with its cookies, and with its token as a bearer token."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    path: str = Field(pattern="^/")
    request: Any = None  # sent as JSON
    form: dict[str, str] = {}  # or as a form
    token: str = ""  # the field of the response that holds it, such as data.token


class Schema(Item):
    # A sentence under this key is a note for readers.
    login: Annotated[Login | None, BeforeValidator(lambda value: None if isinstance(value, str) else value)] = None
    endpoints: list[Endpoint] = []
    symbols: list[CodeSymbol] = []
    messages: list[ChannelMessage] = []

    @property
    def items(self) -> dict[str, Endpoint | CodeSymbol | ChannelMessage]:
        return {item.key: item for section in (self.endpoints, self.symbols, self.messages) for item in section}


class Terms(BaseModel):
    """A contract, as the gate is given it."""

    id: str
    name: str = ""
    owner: str = ""
    version: int = 1
    deprecated: bool = False
    interface: Schema = Field(alias="schema")
    # The contract as it applied to the base. Without it, no departure from the contract is excused as old.
    before: "Terms | None" = None

    def __str__(self) -> str:
        return f"contract {self.name or self.id} (version {self.version})"


def check_schema(schema: dict[str, Any]) -> Schema:
    """Parse a contract's schema. Raises ValueError, naming the fault, if code cannot be checked against it."""
    try:
        return Schema.model_validate(schema)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        raise ValueError(f"{place}: {message}" if place else message) from error


def _check_shape(shape: Shape) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(shape)
    except SchemaError as error:
        raise ValueError(f"this is no JSON Schema: {error.message[:200]}") from error


def fault_in(value: Any, shape: Shape) -> str:
    """Why a value does not have a shape, if it does not. A reference is never fetched."""
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        error = next(Draft202012Validator(shape, registry=Registry()).iter_errors(value), None)
    except Unresolvable:
        return ""
    if not error:
        return ""
    place = ".".join(map(str, error.path))
    return f"{place}: {error.message[:200]}" if place else error.message[:200]
