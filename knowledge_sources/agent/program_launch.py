"""How an outside program is started on this machine: its command, its variables and the hosts that it may reach."""

import os
import re
from dataclasses import dataclass, field

from blackboard.errors import UsageError
from harness.environment.variables import Variables
from knowledge_sources.presets import Login, Preset, presets
from knowledge_sources.settings import AgentSettings, Settings


@dataclass
class Launch:
    program: str  # its name, for people
    command: list[str]
    variables: Variables
    hosts: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)  # of model servers that the user has named
    login: str = ""  # the variable that signs it in


def launch_of(settings: Settings, agent: str) -> Launch:
    """Raises UsageError if a variable that it needs is not set."""
    own = settings.agent(agent)
    variables = Variables.named(own.env, f"agents.{agent}.env")
    if own.command:
        return Launch(own.command[0], own.command, variables, own.hosts)
    preset = presets()[own.preset]
    launch = Launch(own.preset, ["sh", "-c", preset.script], Variables.named(preset.env, own.preset), list(own.hosts))
    provider, slash, name = own.model.partition("/")
    is_its_model = preset.any_provider or not slash or provider == preset.logins[0].provider
    model = own.model if preset.any_provider or not slash else name
    login = _login(own, preset)
    if login:
        _sign_in(launch, login, own.api_base if is_its_model else "")
    default_model = login.model if login else ""
    launch.variables.values["MAESTRO_AGENT_MODEL"] = model if model and is_its_model else default_model
    launch.variables.values.update(variables.values)
    launch.variables.secrets.update(variables.secrets)
    return launch


def _login(own: AgentSettings, preset: Preset) -> Login | None:
    """How the program signs in. None if the agent's own `env` must see to that, as for a cloud's models."""
    logins = preset.logins
    provider, slash, _ = own.model.partition("/")
    if preset.any_provider and slash:
        logins = [login for login in logins if login.provider == provider]
    if not logins:  # litellm's convention, which may be for a local server that needs no key
        prefix = re.sub(r"\W", "_", provider.removesuffix("_chat")).upper()
        addresses = [f"{prefix}_API_BASE"]
        return Login(variable=f"{prefix}_API_KEY", provider=provider, hosts=[], address_variables=addresses)
    login = next((login for login in logins if os.environ.get(login.variable)), None)
    if not login and not own.env:
        names = " or ".join(dict.fromkeys(login.variable for login in logins))
        raise UsageError(
            f"{own.preset} cannot sign in, as the sandbox hides your home folder. "
            f"Set {names} where the worker runs. {preset.advice if logins == preset.logins else ''}".strip()
        )
    return login


def _sign_in(launch: Launch, login: Login, api_base: str) -> None:
    values = launch.variables.values
    if os.environ.get(login.variable):
        token = Variables.named([login.variable], launch.program)
        values[login.lent_as or login.variable] = token.values[login.variable]
        launch.variables.secrets.update(token.secrets)
        launch.login = login.variable
    values.update(Variables.named(login.env, launch.program).values)
    values.update({name: os.environ[name] for name in login.if_set if name in os.environ})
    address = api_base or next(filter(None, map(os.environ.get, login.address_variables)), "")
    if address and login.address_variables:
        values.update(dict.fromkeys(login.address_variables, address))
        launch.addresses.append(address)
    else:
        launch.hosts += login.hosts
