"""The Docker sandbox: a container for each command, which holds the same folders as bubblewrap's would."""

import io
import os
import socket
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from blackboard.errors import InfrastructureError, UsageError
from blackboard.model.events import digest
from harness.sandbox.cancellation import on_cancel
from harness.sandbox.parent_watchdog import IN_PID_NAMESPACE
from harness.sandbox.process import Capture
from harness.sandbox.protocol import Command, Mount, Result
from harness.sandbox.settings import Limits
from harness.sandbox.system_mounts import system_links, with_system

_LABEL = "maestro-sandbox"
_UNIX_SOCKET = "http+docker://localhost"  # the SDK's base URL for any unix socket
_FIX = "Start Docker on this machine and let your user use it, or set DOCKER_HOST to its socket."


class Docker:
    name = "docker"
    confines = True

    def __init__(self, limits: Limits) -> None:
        if sys.platform != "linux":
            raise UsageError("The Docker sandbox lends this machine's programs, so run Maestro in a Linux container.")
        self._limits = limits
        try:
            with self._api() as api:
                if api.base_url != _UNIX_SOCKET:
                    raise InfrastructureError("Docker is reached over a network, so it cannot be lent folders.")
                _remove_abandoned(api)
                self._image = _empty_image(api)
                rootless = "name=rootless" in api.info().get("SecurityOptions", [])
            self._user = "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"  # so that files belong to the user
            with tempfile.NamedTemporaryFile() as file:
                mounts = [Mount(Path(file.name), Path("/probe"))]
                probe = self.run(Command(["test", "-f", "/probe"], Path("/"), {"PATH": "/usr/bin:/bin"}, mounts, 120))
        except InfrastructureError as error:
            raise UsageError(f"{error} {_FIX}") from error
        if not probe.ok:
            raise UsageError(f"Docker's containers cannot use this machine's files ({probe.tail(200)}). {_FIX}")

    def run(self, command: Command) -> Result:
        if any("\0" in text for text in (*command.argv, *command.env.values())):
            return Result(127, "A command cannot hold a NUL character.")
        with self._api() as api:
            container = self._create(api, command)
            try:
                with _attached(api, container) as stream:
                    api.start(container)
                    capture = Capture(command.on_output)
                    if stopped := self._follow(stream, command, capture):
                        return Result(137, capture.text(), stopped)
                code = api.wait(container, timeout=60)["StatusCode"]
                killed = api.inspect_container(container)["State"]["OOMKilled"]
                return Result(code, capture.text(), self._limits.past("memory_mb") if killed else "")
            finally:
                api.remove_container(container, force=True)

    def _create(self, api: Any, command: Command) -> str:
        from docker.types import Mount as Bind

        mounts = with_system(*command.mounts)
        host = api.create_host_config(
            mounts=[Bind(str(each.target), str(each.source), "bind", not each.writable) for each in mounts],
            tmpfs={"/tmp": "exec,mode=1777"},
            read_only=True,
            network_mode="none",
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", "label=disable"],  # SELinux would hide the folders that are lent
            mem_limit=f"{self._limits.memory_mb}m",
            memswap_limit=f"{self._limits.memory_mb}m",
            shm_size=f"{self._limits.memory_mb}m",
            pids_limit=self._limits.processes,
            log_config={"type": "none"},
        )
        created = api.create_container(
            self._image,
            [*IN_PID_NAMESPACE, *command.argv],
            user=self._user,
            stdin_open=True,
            environment=command.env,
            working_dir=str(command.cwd),
            labels=[_LABEL],
            host_config=host,
            use_config_proxy=False,  # the user's proxy settings may hold a password
        )
        return str(created["Id"])

    def _follow(self, stream: socket.socket, command: Command, capture: Capture) -> str:
        """Read the output to its end, or say why the command must be stopped."""
        deadline = time.monotonic() + command.timeout
        with suppress(TimeoutError), stream.makefile("rb") as frames:
            while (left := deadline - time.monotonic()) > 0:
                stream.settimeout(left)
                if not (header := frames.read(8)):
                    return ""
                capture.add(frames.read(int.from_bytes(header[4:])))
                if capture.total > self._limits.output_mb * 2**20:
                    return self._limits.past("output_mb")
        return command.overdue

    @contextmanager
    def _api(self) -> Iterator[Any]:
        """Yield a new Docker API client. None is shared, since workers fork."""
        import docker

        try:
            with closing(docker.from_env()) as client:
                yield client.api
        except (docker.errors.DockerException, OSError) as error:
            raise InfrastructureError(f"Docker failed: {getattr(error, 'explanation', None) or error}.") from error


@contextmanager
def _attached(api: Any, container: str) -> Iterator[socket.socket]:
    """Yield a socket attached to the container's input and output.

    It is always shut down afterwards, as Docker cannot remove a container whose output waits to be read.
    """
    reader = api.attach_socket(container, {"stdin": 1, "stdout": 1, "stream": 1})
    with closing(reader), reader._sock.dup() as stream:
        try:
            with on_cancel(lambda: stream.shutdown(socket.SHUT_RDWR)):
                yield stream
        finally:
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)


def _remove_abandoned(api: Any) -> None:
    """Remove the stopped containers, over a day old, that killed workers left behind."""
    for container in api.containers(all=True, filters={"label": _LABEL, "status": ["created", "exited"]}):
        if container["Created"] < time.time() - 24 * 3600:
            with suppress(OSError):  # another worker was quicker
                api.remove_container(container["Id"])


def _empty_image(api: Any) -> str:
    """The name of an image that holds only symlinks such as /bin. It is built here, so nothing is ever pulled."""
    name = _LABEL
    tag = digest(repr(system_links()))
    if not api.images(f"{name}:{tag}"):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path, target in system_links().items():
                link = tarfile.TarInfo(path.name)
                link.type = tarfile.SYMTYPE
                link.linkname = str(target)
                tar.addfile(link)
        api.import_image_from_data(archive.getvalue(), repository=name, tag=tag)
    return f"{name}:{tag}"
