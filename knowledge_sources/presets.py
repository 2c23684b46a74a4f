"""The coding programs that Maestro knows how to start. `presets.yaml` holds them."""

from functools import cache
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AfterValidator, BaseModel

from blackboard.errors import suggestion


class Login(BaseModel):
    """One way in which a program can sign in."""

    variable: str  # of the worker, that holds the token or key
    provider: str  # as it stands before a model's name
    hosts: list[str]
    lent_as: str = ""  # the program's own name for that variable
    env: list[str] = []
    if_set: list[str] = []  # further variables of the worker that it is given
    address_variables: list[str] = []  # that name another server than the provider's
    model: str = ""  # for a program that has no default of its own


class Preset(BaseModel):
    script: str  # for `sh -c`
    install: str
    logins: list[Login]  # The first whose variable is set is used.
    env: list[str] = []
    advice: str = ""  # on where to get a token
    any_provider: bool = False  # It takes a model as PROVIDER/NAME.


@cache
def presets() -> dict[str, Preset]:
    written = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    return {name: Preset.model_validate(each) for name, each in written.items()}


def _known(name: str) -> str:
    if name and name not in presets():
        raise ValueError(f"there is no agent program {name!r}. {suggestion(name, presets())}")
    return name


PresetName = Annotated[str, AfterValidator(_known)]
