"""MySQL. It also stands in for MariaDB, whose server conda-forge lacks."""

import shlex

from harness.environment.services.kind import ServiceKind, pinned
from harness.sandbox.settings import ServiceSettings

_COMMON = [
    "--no-defaults",
    "--user=root",  # lets root run it; for another user it is only a warning
    "--performance-schema=OFF",
    "--skip-log-bin",
    "--innodb-doublewrite=OFF",
    "--innodb-flush-method=nosync",
    "--innodb-use-native-aio=OFF",
    "--loose-innodb-redo-log-capacity=16M",
]

# Load named time zones, as the official image does. They are compiled again in the "fat" format, because MySQL would
# read each of conda-forge's "slim" files as UTC.
_TIME_ZONES = (
    'zic -b fat -d "$TMPDIR/zones" "$PREFIX/share/zoneinfo/tzdata.zi" && echo "USE mysql;" '
    '&& mysql_tzinfo_to_sql "$TMPDIR/zones"'
)


class MySql(ServiceKind):
    port = 3306
    program = "mysqld"
    clients = ("mysql", "mysqladmin", "mysqldump")
    hosts = ("mysql", "mariadb", "db", "database")
    ready = "ready for connections"
    oldest = 8

    def release(self, declared: str) -> str:
        """The version to fetch.

        8.0 is kept apart from later 8.x, as it is the last that older drivers can log in to.
        """
        if declared and (f"{declared}.".startswith("8.0.") or int(declared.partition(".")[0]) < self.oldest):
            return "8.0"
        return super().release(declared)

    def packages(self, version: str) -> list[str]:
        return [pinned("mysql-server", version), pinned("mysql-client", version), "tzdata", "tzcode"]

    def initialise(self, settings: ServiceSettings) -> str:
        """A script that creates the user and the database. root gets the same password.

        The user has every privilege, since test runners create databases of their own.
        """
        password = _literal(settings.password)
        statements = ["DROP USER 'root'@'localhost';"]
        for user in map(_literal, dict.fromkeys(["root", settings.user or "root"])):
            statements.append(f"CREATE USER {user}@'%' IDENTIFIED BY {password};")
            statements.append(f"GRANT ALL ON *.* TO {user}@'%' WITH GRANT OPTION;")
        if settings.database:
            statements.append(f"CREATE DATABASE IF NOT EXISTS `{settings.database.replace('`', '``')}`;")
        write = f"printf '%s\\n' {shlex.join(statements)} > \"$TMPDIR/init.sql\""
        mysqld = shlex.join(["mysqld", *_options(settings), "--initialize-insecure"])
        zones = f'({_TIME_ZONES}) >> "$TMPDIR/init.sql"'
        return f'{write} && {zones} && {mysqld} --datadir="$DATA" --init-file="$TMPDIR/init.sql"'

    def arguments(self, settings: ServiceSettings) -> list[str]:
        places = ["--datadir=@DATA@", "--socket=", "--pid-file=mysqld.pid", "--port=@PORT@"]
        return [*_options(settings), *places, "--bind-address=@ADDRESSES@", "--mysqlx=OFF", "--skip-name-resolve"]

    def variables(self, settings: ServiceSettings) -> dict[str, str]:
        return {"MYSQL_HOST": "127.0.0.1", "MYSQL_TCP_PORT": str(settings.port)}


class MariaDb(MySql):
    stand_in = "MySQL 8.0"

    def release(self, declared: str) -> str:
        return "8.0"


def _options(settings: ServiceSettings) -> list[str]:
    if settings.version == "8.0":
        return [*_COMMON, "--default-authentication-plugin=mysql_native_password"]
    return _COMMON


def _literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")
    return f"'{escaped}'"
