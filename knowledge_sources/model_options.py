"""`options`: further arguments of a model call. They are stored with the run, so a key in them names a variable."""

import os
import re
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue

from blackboard.errors import UsageError

_VARIABLE = "os.environ/"  # as in litellm's own config
_SECRET_NAME = re.compile(r"(key|token|secret|password|authorization|auth|cookie|credentials?)$", re.I)
_NO_SECRET = ("prompt_cache_key",)
_SECRET_VALUE = re.compile(r"(Bearer|Basic) \S+$|sk-[\w-]{8,}")
_SET_ELSEWHERE = {
    "model": "model",
    "api_base": "api_base",
    "base_url": "api_base",
    "timeout": "model_timeout",
    "num_retries": "model_retries",
    "max_retries": "model_retries",
    "fallbacks": "fallback_models",
}
_MAESTRO_S_OWN = ("messages", "tools", "n", "mock_response")
_BLOCKS = ("extra_body", "extra_headers", "thinking")


def _checked(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name, value in options.items():
        if name in _SET_ELSEWHERE:
            raise ValueError(f"{name} is no option. Use the setting `{_SET_ELSEWHERE[name]}`")
        if name in _MAESTRO_S_OWN:
            raise ValueError(f"{name} is no option, as Maestro sets it. Remove it")
        if name in _BLOCKS and not isinstance(value, dict):
            raise ValueError(f"{name} must be a block of names and values")
        if name in ("max_tokens", "max_completion_tokens") and not (isinstance(value, int) and value > 0):
            raise ValueError(f"{name} must be a whole number above 0")
    _refuse_secrets("", options)
    return options


def _refuse_secrets(name: str, value: JsonValue) -> None:
    is_named_so = bool(_SECRET_NAME.search(name)) and name not in _NO_SECRET
    if isinstance(value, dict):
        for key, each in value.items():
            _refuse_secrets(key, each)
    elif isinstance(value, list):
        for each in value:
            _refuse_secrets(name, each)
    elif isinstance(value, str) and not value.startswith(_VARIABLE):
        is_file = name.endswith("credentials") and value.startswith("/")
        if (is_named_so and not is_file) or _SECRET_VALUE.match(value):
            raise ValueError(
                f"{name} looks like a key, and settings are stored with the run. "
                f"Put it in a variable, and write `{name}: {_VARIABLE}NAME`"
            )


Options = Annotated[dict[str, JsonValue], AfterValidator(_checked)]


def with_variables(value: Any) -> Any:
    """A copy, with each `os.environ/NAME` replaced by that variable's value."""
    if isinstance(value, dict):
        return {key: with_variables(each) for key, each in value.items()}
    if isinstance(value, list):
        return [with_variables(each) for each in value]
    if not isinstance(value, str) or not value.startswith(_VARIABLE):
        return value
    name = value.removeprefix(_VARIABLE)
    if name not in os.environ:
        raise UsageError(f"`options` names the variable {name}, which is not set. Set it where the worker runs.")
    return os.environ[name]


def variables_in(value: Any) -> dict[str, str]:
    """The variables that options name and that are set, to be hidden in what a server says."""
    names = re.findall(rf"{_VARIABLE}(\w+)", str(value))
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def inherited(options: dict[str, JsonValue], owner: str, heir: str) -> dict[str, JsonValue]:
    """Those options of the model `owner` that hold for the model `heir` too. No header goes to another provider."""
    if not owner or heir == owner:
        return options
    if heir.partition("/")[0] == owner.partition("/")[0]:
        return {name: value for name, value in options.items() if name != "base_model"}
    return {name: value for name, value in options.items() if name in ("reasoning_effort", "max_tokens")}
