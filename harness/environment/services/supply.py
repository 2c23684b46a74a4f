"""Fetches each declared service, and makes its empty data once for this machine."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from blackboard.errors import InfrastructureError, UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from blackboard.programs import fetch_package
from harness.environment.declared.description import CONFIG, DeclaredService
from harness.environment.host_tools import host_tools, interpreter_folders
from harness.environment.services import supervisor
from harness.environment.services.catalog import declared_version, kind_of, port_of, unsupported
from harness.environment.services.kind import ServiceKind
from harness.git.workspace import remove_tree
from harness.sandbox.protocol import Command, Mount, Sandbox
from harness.sandbox.settings import ServiceSettings

_INITIALISE_SECONDS = 600


@dataclass(frozen=True)
class SuppliedService:
    kind: ServiceKind
    settings: ServiceSettings  # with the port and version filled in
    prefix: Path  # its installation
    folder: Path  # holds its empty `data`, links to its `clients`, and the supervisor

    @property
    def supervisor(self) -> list[str]:
        return [str(host_tools().default_python / "bin" / "python"), "-I", "-S", str(self.folder / "supervisor.py")]

    @property
    def server_env(self) -> dict[str, str]:
        path = [host_tools().default_python / "bin", self.prefix / "bin", "/usr/bin", "/bin"]
        return {"PATH": ":".join(map(str, path)), "LANG": "C"}

    def __str__(self) -> str:
        return f"{self.settings.name} {self.settings.version}".strip() + f" on localhost:{self.settings.port}"


@dataclass(frozen=True)
class Supply:
    services: list[SuppliedService] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # what differs from the declaration, or cannot be had


def supply(declared: Iterable[DeclaredService], sandbox: Sandbox) -> Supply:
    """Fetch and initialise the declared services.

    One that cannot be supplied raises UsageError if the config asks for it, and otherwise gives a notice.
    """
    result = Supply()
    for each in declared:
        try:
            service = _supply_one(each, sandbox, result.services)
        except UsageError as error:
            if each.source == CONFIG:
                raise
            result.notices.append(str(error))
            continue
        result.services.append(service)
        wanted = declared_version(each.settings)
        if service.kind.stand_in or wanted.partition(".")[0] != service.settings.version.partition(".")[0]:
            given = service.kind.stand_in or f"version {service.settings.version or 'latest'}"
            asked = f"{each.settings.name} {wanted}".strip()
            result.notices.append(f"conda-forge has no {asked} ({each.source}), so tests get {given} in its place.")
    return result


def _supply_one(declared: DeclaredService, sandbox: Sandbox, earlier: list[SuppliedService]) -> SuppliedService:
    if not (kind := kind_of(declared.settings)):
        raise UsageError(unsupported([declared])[0])
    port = port_of(declared.settings)
    cannot = f"The service {declared.settings.name} ({declared.source}) cannot be supplied."
    if any(other.settings.port == port for other in earlier):
        raise UsageError(f"{cannot} Another one has its port, {port}. Give each its own under `services`.")
    version = kind.release(declared_version(declared.settings))
    settings = declared.settings.model_copy(update={"port": port, "version": version})
    try:
        return _prepared(kind, settings, sandbox)
    except InfrastructureError as error:
        raise UsageError(f"{cannot} {error}\nTo go without it, set `services` in the config.") from error


def _prepared(kind: ServiceKind, settings: ServiceSettings, sandbox: Sandbox) -> SuppliedService:
    prefix = _installation(kind, settings.version)
    script = kind.initialise(settings)
    source = Path(supervisor.__file__).read_text()
    folder = home_folder("services") / digest(json.dumps([str(prefix), script, source, sandbox.name]))
    service = SuppliedService(kind, settings, prefix, folder)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            remove_tree(folder)
            (folder / "clients").mkdir(parents=True)
            (folder / "supervisor.py").write_text(source)
            for client in kind.clients:
                (folder / "clients" / client).symlink_to(prefix / "bin" / client)
            _initialise(service, script, sandbox)
            (folder / "complete").touch()
    return service


def _installation(kind: ServiceKind, version: str) -> Path:
    """The server's installation folder, from conda-forge.

    If that cannot be fetched, this machine's own server is used, provided that its major version is the same.
    """
    try:
        return fetch_package(*kind.packages(version))
    except InfrastructureError:
        if found := shutil.which(kind.program):
            program = Path(found).resolve()
            said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
            major = re.search(r"(\d+)\.\d", said)
            if program.parent.name == "bin" and major and version.partition(".")[0] in ("", major[1]):
                return program.parent.parent
        raise


def _initialise(service: SuppliedService, script: str, sandbox: Sandbox) -> None:
    data = service.folder / "data"
    temporary = service.folder / "tmp"
    data.mkdir(mode=0o700)
    temporary.mkdir()
    argv = ["/bin/sh", "-c", script]
    if service.kind.refuses_root:
        argv = [*service.supervisor, json.dumps({"without_root": str(data)}), *argv]
    python = host_tools().default_python
    mounts = [Mount(folder, folder) for folder in (service.prefix, python, *interpreter_folders(python))]
    mounts.append(Mount(service.folder, service.folder, writable=True))
    env = service.server_env | {"DATA": str(data), "PREFIX": str(service.prefix), "TMPDIR": str(temporary)}
    result = sandbox.run(Command(argv, service.folder, env, mounts, _INITIALISE_SECONDS, sealed=True))
    if not result.ok:
        raise InfrastructureError(f"Making its empty data ended with {result.ending}:\n{result.tail(600)}")
    remove_tree(temporary)
