"""Tools and services that a person has added to a run at an agent's request."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from blackboard.errors import InfrastructureError
from blackboard.programs import fetch_package
from harness.environment.declared.description import DeclaredService
from harness.environment.project_environment import Environment
from harness.environment.services.catalog import port_of
from harness.environment.services.supply import supply
from harness.sandbox.protocol import Sandbox
from harness.sandbox.settings import ServiceSettings

Grants = Mapping[str, list[str]]
"""Lists of names such as `redis=7`, under the keys `tools` and `services`."""

PACKAGE_SPEC = re.compile(r"^[a-z0-9][\w.+-]*([=<>]=?[\w.*]+)?$")
"""A package's name, perhaps with a version. A channel or URL is not allowed, as it would reach a new host."""


def granted_services(grants: Grants) -> list[DeclaredService]:
    named = map(ServiceSettings.model_validate, grants.get("services", ()))
    return [DeclaredService(settings=settings, source="approved by a person") for settings in named]


def with_grants(environment: Environment, every: Iterable[Grants]) -> Environment:
    """The environment with the granted tools and services added.

    A tool that cannot be fetched is left out. `why_ungranted` gives the reason for the agent that asked.
    """
    for grants in every:
        for tool in grants.get("tools", ()):
            with suppress(InfrastructureError):
                prefix = fetch_package(tool)
                environment = replace(
                    environment,
                    programs=[*environment.programs, prefix / "bin"],
                    interpreters=[*environment.interpreters, prefix],
                )
        declared = environment.declared
        ports = {port_of(service.settings) for service in declared.services}
        if new := [service for service in granted_services(grants) if port_of(service.settings) not in ports]:
            declared = declared.model_copy(update={"services": [*declared.services, *new]})
            environment = replace(environment, declared=declared)
    return environment


def why_ungranted(grants: Grants, sandbox: Sandbox) -> str:
    """Why a granted tool or service cannot be supplied, or "" if all of them can."""
    try:
        for tool in grants.get("tools", ()):
            fetch_package(tool)
    except InfrastructureError as error:
        return str(error)
    supplied = supply(granted_services(grants), sandbox)
    return "" if len(supplied.services) == len(granted_services(grants)) else " ".join(supplied.notices)
