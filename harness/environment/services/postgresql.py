"""PostgreSQL, alone or with an extension."""

import shlex
import signal

from harness.environment.services.kind import ServiceKind, pinned
from harness.sandbox.settings import ServiceSettings


class PostgreSql(ServiceKind):
    port = 5432
    program = "postgres"
    clients = ("psql", "createdb", "createuser", "dropdb", "dropuser", "pg_dump", "pg_restore", "pg_isready")
    hosts = ("postgres", "postgresql", "db", "database")
    ready = "ready to accept connections"
    oldest = 10
    stop_signal = signal.SIGINT  # SIGTERM would wait for open connections
    stale_files = ("postmaster.pid",)
    refuses_root = True

    def __init__(self, *extensions: str) -> None:
        self._extensions = extensions

    def packages(self, version: str) -> list[str]:
        return [pinned("postgresql", version), "tzdata", *self._extensions]

    def initialise(self, settings: ServiceSettings) -> str:
        """A script that creates the cluster and the database.

        As in the official image, the user is the superuser, and the database has the user's name by default.
        """
        initdb = f'initdb -D "$DATA" -U {shlex.quote(_user(settings))} -A trust -E UTF8 --no-sync'
        # The image sorts text as en_US, a locale that this machine may lack. From version 15, ICU sorts much alike.
        locales = ["--locale=en_US.UTF-8", "--locale=C.UTF-8 --locale-provider=icu --icu-locale=en-US", "--locale=C"]
        script = " || ".join(f"{initdb} {locale}" for locale in locales)
        if _database(settings) in ("postgres", "template1"):
            return script
        name = _database(settings).replace('"', '""')
        create = shlex.quote(f'CREATE DATABASE "{name}"')
        return f"({script}) && printf '%s\\n' {create} | postgres --single -F -D \"$DATA\" -c exit_on_error=on postgres"

    def arguments(self, settings: ServiceSettings) -> list[str]:
        options = ["listen_addresses=@ADDRESSES@", "unix_socket_directories=", "fsync=off", "timezone=UTC"]
        return ["-D", "@DATA@", "-p", "@PORT@", *(f"--{option}" for option in options)]

    def variables(self, settings: ServiceSettings) -> dict[str, str]:
        return {
            "PGHOST": "localhost",
            "PGPORT": str(settings.port),
            "PGUSER": _user(settings),
            "PGDATABASE": _database(settings),
        }


def _user(settings: ServiceSettings) -> str:
    return settings.user or "postgres"


def _database(settings: ServiceSettings) -> str:
    return settings.database or _user(settings)
