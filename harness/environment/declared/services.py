"""Turns container images and database URLs into the services that they stand for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

from harness.environment.declared.description import DeclaredService, Fact
from harness.environment.declared.variables import UNKNOWN
from harness.sandbox.settings import ServiceSettings

USUAL_PORTS = {"postgresql": 5432, "mysql": 3306, "mariadb": 3306, "redis": 6379, "mongodb": 27017}
_NAMES = {"postgres": "postgresql", "psql": "postgresql", "pgsql": "postgresql", "mongo": "mongodb"}
_VARIANTS = {"pgvector": "postgresql", "postgis": "postgresql", "mariadb": "mysql", "valkey": "redis"}
_WORD = re.compile(r"(?<![a-z])(pgvector|postgis|postgres(?:ql)?|mysql|mariadb|redis|valkey|mongo(?:db)?)(?![a-z])")
_CLIENTS = re.compile(r"express|commander|insight|exporter|admin|backup|-ui\b")
_SCHEME = re.compile(r"(postgres(?:ql)?|psql|pgsql|postgis|mysql|mariadb|redis|mongodb)2?(\+(?!srv)\w+)?://")
_ALIAS = re.compile(r"[A-Za-z][\w-]*")
_KEYS = {
    "user": r"(POSTGRES(QL)?|MYSQL|MARIADB|MONGO(DB)?(_INITDB_ROOT)?)[_-]USER(NAME)?|USER(NAME)?",
    "password": r"((POSTGRES(QL)?|MYSQL|MARIADB|REDIS|MONGO(DB)?(_INITDB_ROOT)?)[_-])?PASSWORD",
    "database": r"((POSTGRES(QL)?|MYSQL|MARIADB|MONGO(DB|_INITDB)?)[_-])?(DB|DATABASE)",
    "root": r"((MYSQL|MARIADB)[_-])?ROOT[_-]PASSWORD",
    "version": r"(\w+-)?VERSION",
    "port": r"(\w+-)?PORT",
}


def family(name: str) -> str:
    """The service whose protocol and port this one has."""
    return _VARIANTS.get(name, name)


def named_in(text: str) -> str:
    """The service that an image, an action or a command names, if any."""
    found = _WORD.search(text.lower())
    return _NAMES.get(found[1], found[1]) if found and not _CLIENTS.search(text) else ""


def of_image(
    image: str, source: str, env: Mapping[str, str] = {}, ports: Iterable[object] = (), alias: str = ""
) -> DeclaredService:
    """The service that a container image stands for.

    An unknown image keeps its own name, so that the user can be told which service cannot be supplied.
    """
    folder, _, tagged = image.partition("@")[0].rpartition("/")
    own, _, tag = tagged.partition(":")
    name = named_in(own) or ("postgresql" if folder == "timescale" else own.replace(UNKNOWN, "") or alias)
    found = re.search(r"pg(\d+)", tag) or re.match(r"v?(\d+(?:\.\d+)?)", tag)
    settings = _with_options(name, found[1] if found else "", {k: v for k, v in env.items() if k[-4:] != "PORT"})
    aliases = [alias] if _ALIAS.fullmatch(alias) and alias != "localhost" else []
    update = {"port": _published(ports, USUAL_PORTS.get(family(name))), "aliases": aliases}
    return DeclaredService(settings=settings.model_copy(update=update), source=source)


def of_action(name: str, inputs: Mapping[str, str], source: str) -> DeclaredService:
    """A service that a step sets up, with inputs such as `mongodb-version`."""
    return DeclaredService(settings=_with_options(name, "", inputs), source=source)


def of_urls(env: Mapping[str, Fact]) -> list[DeclaredService]:
    """The services that variables point to on this machine, or at a name with no domain, such as `db`."""
    found = []
    for fact in [*env.values(), *_urls_from_parts(env)]:
        with suppress(ValueError):
            parts = urlsplit(fact.value)
            host = parts.hostname or "localhost"
            local = host in ("localhost", "127.0.0.1", "0.0.0.0", "::1")
            if (scheme := _SCHEME.match(fact.value)) and (local or _ALIAS.fullmatch(host)):
                name = _NAMES.get(scheme[1], scheme[1])
                settings = ServiceSettings(
                    name=name,
                    port=parts.port,
                    user=unquote(parts.username or ""),
                    password=unquote(parts.password or ""),
                    database="" if name == "redis" else unquote(parts.path.strip("/")),
                    aliases=[] if local else [host],
                )
                found.append(DeclaredService(settings=settings, source=fact.source))
    return found


def combined(services: Iterable[DeclaredService]) -> list[DeclaredService]:
    """Merge the services that share a family and port. Where they give different values, the first wins."""
    kept: dict[tuple[str, int | None], DeclaredService] = {}
    for service in services:
        new = service.settings
        key = (family(new.name), new.port or USUAL_PORTS.get(family(new.name)))
        old = kept.setdefault(key, service).settings
        update = {field: getattr(old, field) or getattr(new, field) for field in ("version", "database")}
        if not old.user and not old.password:
            update |= {"user": new.user, "password": new.password}
        update["aliases"] = list(dict.fromkeys([*old.aliases, *new.aliases]))
        kept[key] = kept[key].model_copy(update={"settings": old.model_copy(update=update)})
    return list(kept.values())


def completed(services: list[DeclaredService], env: Mapping[str, Fact]) -> list[DeclaredService]:
    """The services, completed from the database URLs in `env`.

    If no URL has the port of a family's only service, the service moves to the URL's port, since tests connect there.
    """
    urls = of_urls(env)
    result = []
    for service in services:
        same = [url for url in urls if family(url.settings.name) == family(service.settings.name)]
        usual = USUAL_PORTS.get(family(service.settings.name))
        matching = [url for url in same if (url.settings.port or usual) == (service.settings.port or usual)]
        only = sum(family(each.settings.name) == family(service.settings.name) for each in services) == 1
        if same and only and not matching:
            matching = same[:1]
            moved = service.settings.model_copy(update={"port": same[0].settings.port})
            service = service.model_copy(update={"settings": moved})
        elif not same and _is_reached_by_alias(service, env):
            service = service.model_copy(update={"settings": service.settings.model_copy(update={"port": None})})
        result += [service, *matching]
    return combined(result)


def _is_reached_by_alias(service: DeclaredService, env: Mapping[str, Fact]) -> bool:
    """Whether the project calls it by its container's name, and so on its usual port, not the published one."""
    values = {fact.value for fact in env.values()}
    return bool(values & set(service.settings.aliases)) and str(service.settings.port) not in values


def extra_databases(services: list[DeclaredService], env: Mapping[str, Fact]) -> list[Fact]:
    """The PostgreSQL databases that URLs name beside the service's own, such as one for tests."""
    made = {each.settings.database for each in services if family(each.settings.name) == "postgresql"}
    wanted = [each for each in of_urls(env) if family(each.settings.name) == "postgresql"] if made else []
    names = {
        each.settings.database: each.source for each in wanted if re.fullmatch(r"\w[\w-]*", each.settings.database)
    }
    return [Fact(value=name, source=source) for name, source in names.items() if name not in {*made, "postgres"}]


def _urls_from_parts(env: Mapping[str, Fact]) -> Iterator[Fact]:
    """A URL for each group of variables such as DB_HOST, DB_PORT and DB_NAME, whose port is a service's usual one."""
    by_port = {str(port): name for name, port in reversed(USUAL_PORTS.items())}
    for name, port in env.items():
        if name.endswith("PORT") and port.value in by_port:

            def part(*endings: str, prefix: str = name.removesuffix("PORT")) -> str:
                return next((quote(env[prefix + end].value, safe="") for end in endings if prefix + end in env), "")

            login = f"{part('USER', 'USERNAME')}:{part('PASSWORD', 'PASS')}"
            url = f"{by_port[port.value]}://{login}@{part('HOST', 'SERVER')}/{part('NAME', 'DATABASE', 'DB')}"
            yield Fact(value=url, source=port.source)


def _with_options(name: str, version: str, options: Mapping[str, str]) -> ServiceSettings:
    known = {key.upper().replace(" ", "_"): value for key, value in options.items() if UNKNOWN not in value}
    given = {
        field: next((value for key, value in known.items() if re.fullmatch(pattern, key)), "")
        for field, pattern in _KEYS.items()
    }
    if given["root"] and not given["user"]:
        given |= {"user": "root", "password": given["root"]}
    numbers = re.findall(r"\d+", version or given["version"])
    return ServiceSettings(
        name=name,
        version=".".join(numbers[: 1 if family(name) in ("postgresql", "redis") else 2]),
        port=_port(given["port"]),
        user=given["user"],
        password=given["password"],
        database=given["database"],
    )


def _published(ports: Iterable[object], inner: int | None) -> int | None:
    """The port of the host that leads to the service's own, from entries such as `127.0.0.1:5433:5432/tcp`."""
    for entry in ports:
        text = f"{entry.get('published')}:{entry.get('target')}" if isinstance(entry, dict) else str(entry)
        *outer, last = text.partition("/")[0].split(":")
        if outer and last == str(inner) and outer[-1] != last:
            return _port(outer[-1])
    return None


def _port(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 2**16 else None
