"""MongoDB, as a single server."""

import shlex
from pathlib import Path

from harness.environment.services import mongodb_user
from harness.environment.services.kind import ServiceKind, pinned
from harness.sandbox.settings import ServiceSettings

_OPTIONS = [
    "--nounixsocket",
    "--wiredTigerCacheSizeGB=0.25",
    "--wiredTigerEngineConfigString=log=(file_max=10MB)",  # it would write three files of 100 MB at each start
    "--setParameter=diagnosticDataCollectionEnabled=false",
]


class MongoDb(ServiceKind):
    port = 27017
    program = "mongod"
    clients = ("mongo",)  # up to version 5
    hosts = ("mongo", "mongodb", "db", "database")
    ready = "aiting for connections"  # with a capital W from version 4.4
    oldest = 4

    def packages(self, version: str) -> list[str]:
        return [pinned("mongodb", version)]

    def initialise(self, settings: ServiceSettings) -> str:
        """A script that adds the user to `admin` and to the database. The server does not require a login."""
        if not settings.user or not settings.password:
            return ":"
        source = Path(mongodb_user.__file__).read_text()
        login = [settings.user, settings.password, *dict.fromkeys(["admin", settings.database or "admin"])]
        # The journal is 200 MB of zeros, and is not needed after a clean stop.
        return f'python -I -S -c {shlex.join([source, *login])} && rm -rf "$DATA/journal"'

    def arguments(self, settings: ServiceSettings) -> list[str]:
        return ["--dbpath=@DATA@", "--port=@PORT@", "--ipv6", "--bind_ip=@ADDRESSES@", *_OPTIONS]
