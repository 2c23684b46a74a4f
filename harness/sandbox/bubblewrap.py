"""The bubblewrap sandbox: new namespaces, no network, and an allow-list of mounts."""

import sys
from functools import cached_property
from pathlib import Path

from blackboard.errors import UsageError
from blackboard.programs import find_program
from harness.sandbox.process import run_process
from harness.sandbox.protocol import Command, Result

# Never all of / or /etc: a unix socket on a read-only mount can still be connected to.
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"]
_ETC = [
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd", "group", "hosts"),
    *("nsswitch.conf", "os-release", "mime.types", "ssl/certs", "ssl/openssl.cnf", "java-*", "maven", "python3*"),
]
_NAMESPACE_FIX = (
    "On Ubuntu 24.04: `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. On other systems: "
    "`sudo sysctl user.max_user_namespaces=10000`. In a container, start it with `--security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`. "
    "`--sandbox none` runs agents' commands with no confinement."
)


class Bubblewrap:
    name = "bwrap"
    confines = True

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise UsageError("bubblewrap needs Linux. Run Maestro in a Linux container, or under WSL.")
        self._program = find_program("bwrap", package="bubblewrap")
        probe = self.run(Command(["true"], Path("/"), {"PATH": "/usr/bin:/bin"}, [], timeout=30))
        if not probe.ok:
            raise UsageError(f"bubblewrap cannot make a user namespace here ({probe.tail(200)}). {_NAMESPACE_FIX}")

    def run(self, command: Command) -> Result:
        mounts = [
            part
            for mount in sorted(command.mounts, key=lambda mount: len(mount.target.parts))
            for part in ("--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target))
        ]
        variables = [part for pair in command.env.items() for part in ("--setenv", *pair)]
        argv = [*self._prefix, *mounts, "--remount-ro", "/", *variables, "--chdir", str(command.cwd), "--"]
        # bwrap's own environment shows in /proc/1/environ, so it gets none.
        return run_process([*argv, *command.argv], Path("/"), {}, command.timeout)

    @cached_property
    def _prefix(self) -> list[str]:
        argv = [str(self._program), "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        for path in map(Path, _SYSTEM):
            argv += ["--symlink", str(path.readlink())] if path.is_symlink() else ["--ro-bind-try", str(path)]
            argv.append(str(path))
        for path in (path for pattern in _ETC for path in Path("/etc").glob(pattern)):
            argv += ["--ro-bind-try", str(path), str(path)]
        return [*argv, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
