"""The services of one shell. Their data lies in its scratch folder, and so lasts as long as its workspace."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from blackboard.errors import UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from harness.egress.rules import EgressRules
from harness.environment.declared.description import DeclaredEnvironment, DeclaredService
from harness.environment.services.catalog import kind_of, port_of
from harness.environment.services.supervisor import is_taken
from harness.environment.services.supply import SuppliedService, supply
from harness.sandbox.protocol import Command, Mount, Sandbox
from harness.sandbox.registry import open_sandbox

_HOSTS = Path("/etc/hosts")


class ShellServices:
    def __init__(self, declared: Iterable[DeclaredService], sandbox: Sandbox, scratch: Path) -> None:
        self.supplied = supply(declared, sandbox).services
        self._confined = sandbox.confines
        self._data = scratch / ".services"

    @property
    def client_folders(self) -> list[str]:
        return [str(service.folder / "clients") for service in self.supplied]

    @property
    def variables(self) -> dict[str, str]:
        """The variables by which clients find the services. Of two services of one kind, they point to the first."""
        every = [service.kind.variables(service.settings) for service in reversed(self.supplied)]
        return {name: value for variables in every for name, value in variables.items()}

    def with_reachable_host(self, name: str, value: str) -> str:
        """The variable's value, with a service's host name such as `db` changed to localhost if there is no sandbox.

        In a sandbox the value is unchanged, as Maestro's own /etc/hosts resolves those names.
        """
        for host in [] if self._confined else self._host_names:
            if value.partition(":")[0] == host and "//" not in value and re.search("HOST|SERVER|ADDR", name.upper()):
                return "localhost" + value.removeprefix(host)
            value = re.sub(rf"(://(?:[^/]*@)?){re.escape(host)}(?=$|[/?]|:\d+($|[/?]))", r"\1localhost", value)
        return value

    @property
    def _host_names(self) -> list[str]:
        names = (name for service in self.supplied for name in (*service.settings.aliases, *service.kind.hosts))
        return list(dict.fromkeys(names))

    @contextmanager
    def around(self, command: Command, at_once: bool) -> Iterator[Command]:
        """Yield the command, wrapped in the supervisor that runs its services.

        With `at_once` they start before the command does. Otherwise each starts at its first connection.
        """
        if not self.supplied:
            yield command
            return
        plan = json.dumps({"at_once": at_once, "servers": [self._plan(service) for service in self.supplied]})
        folders = [folder for service in self.supplied for folder in (service.prefix, service.folder)]
        mounts = [*(Mount(folder, folder) for folder in folders), Mount(self._hosts_file(), _HOSTS), *command.mounts]
        with ExitStack() as stack:
            if not self._confined:  # The ports are this machine's, so commands take turns.
                for port in sorted(service.settings.port or 0 for service in self.supplied):
                    stack.enter_context(_port_lock(port))
                    if is_taken(port):
                        raise UsageError(_taken(port))
            yield replace(command, argv=[*self.supplied[0].supervisor, plan, *command.argv], mounts=mounts)

    def _plan(self, service: SuppliedService) -> dict[str, Any]:
        kind = service.kind
        return {
            "name": service.settings.name,
            "port": service.settings.port,
            "argv": [str(service.prefix / "bin" / kind.program), *kind.arguments(service.settings)],
            "env": service.server_env,
            "template": str(service.folder / "data"),
            "data": str(self._data / str(service.settings.port)),
            "ready": kind.ready,
            "stop_signal": int(kind.stop_signal),
            "stale_files": kind.stale_files,
            "refuses_root": kind.refuses_root,
        }

    def _hosts_file(self) -> Path:
        """An /etc/hosts in which names such as `db` lead to the sandbox's own loopback."""
        own = _HOSTS.read_text(errors="replace") if _HOSTS.exists() else ""
        text = f"127.0.0.1 localhost {' '.join(self._host_names)}\n{own}"
        file = home_folder("services") / f"hosts-{digest(text)}"
        with FileLock(file.with_suffix(".lock")):
            if not file.exists() or file.read_text() != text:
                file.write_text(text)
        return file


def apart_from(declared: DeclaredEnvironment, hosts: Iterable[str]) -> DeclaredEnvironment:
    """The environment without the services that the user runs, which are those on ports that `hosts` opens.

    If any is removed, so are the migrations, since they must never run against a server of the user's.
    """
    ports = EgressRules(hosts).loopback()
    ours = [service for service in declared.services if port_of(service.settings) not in ports]
    if ours == declared.services:
        return declared
    return declared.model_copy(update={"services": ours, "migrations": []})


def sandbox_for(declared: Iterable[DeclaredService], chosen: Sandbox) -> Sandbox:
    """The chosen sandbox, or a real one if `none` was chosen and another program listens on a service's port.

    Without a sandbox, the tests would connect to that program.
    """
    ports = [port_of(each.settings) or 0 for each in declared if kind_of(each.settings)]
    for port in [] if chosen.confines else ports:
        with _port_lock(port):
            taken = is_taken(port)
        if taken:
            try:
                sandbox = open_sandbox("auto")
            except UsageError as error:
                raise UsageError(f"{_taken(port)}\n{error}") from error
            print(f"Port {port} is in use, so the tests and their own service run in a sandbox.", file=sys.stderr)
            return sandbox
    return chosen


def _port_lock(port: int) -> FileLock:
    return FileLock(home_folder("services") / f"port-{port}.lock")


def _taken(port: int) -> str:
    return (
        f"The project's service needs port {port}, on which another program of this machine listens. Give --sandbox "
        "auto, where it has a network of its own, or set `services: []` in the config to let tests use that program."
    )
