"""The services by name."""

import re
from collections.abc import Iterable

from harness.environment.declared.description import DeclaredService
from harness.environment.services.kind import ServiceKind
from harness.environment.services.mongodb import MongoDb
from harness.environment.services.mysql import MariaDb, MySql
from harness.environment.services.postgresql import PostgreSql
from harness.environment.services.redis import RedisServer, Valkey
from harness.sandbox.settings import ServiceSettings

KINDS: dict[str, ServiceKind] = {
    "postgresql": PostgreSql(),
    "pgvector": PostgreSql("pgvector"),
    "postgis": PostgreSql("postgis"),
    "mysql": MySql(),
    "mariadb": MariaDb(),
    "redis": RedisServer(),
    "valkey": Valkey(),
    "mongodb": MongoDb(),
}
_ALIASES = {"postgres": "postgresql", "mongo": "mongodb"}


def kind_of(settings: ServiceSettings) -> ServiceKind | None:
    name = settings.name.lower()
    return KINDS.get(_ALIASES.get(name, name))


def port_of(settings: ServiceSettings) -> int | None:
    kind = kind_of(settings)
    return settings.port or (kind.port if kind else None)


def declared_version(settings: ServiceSettings) -> str:
    """The numbers of a version or an image's tag: 16.2 for `16.2-alpine`, and nothing for `latest`."""
    numbers = re.match(r"(?:v|pg)?(\d{1,4}(\.\d+)*)", settings.version)
    return numbers[1] if numbers else ""


def unsupported(services: Iterable[DeclaredService]) -> list[str]:
    """A sentence for each service that is not in the table."""
    return [
        f"The service {each.settings.name} ({each.source}) cannot be supplied. If tests need it, start it yourself, "
        f"and list `localhost:PORT` under network.allow in the policy. Maestro has {', '.join(KINDS)}."
        for each in services
        if not kind_of(each.settings)
    ]
