"""The bubblewrap sandbox: new namespaces, no network, and an allow-list of mounts."""

import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from blackboard.errors import UsageError
from blackboard.programs import find_program
from harness.sandbox.parent_watchdog import IN_PID_NAMESPACE
from harness.sandbox.process import run_process
from harness.sandbox.protocol import Command, Mount, Result
from harness.sandbox.settings import Limits
from harness.sandbox.system_mounts import system_files, system_links, with_system

# Without --as-pid-1, bwrap would exit while processes that the command left behind were still being killed.
_ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--as-pid-1"]
_FRESH = ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm", "--tmpfs", "/tmp"]
_NAMESPACE_FIX = (
    "On Ubuntu 24.04: `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. On other systems: "
    "`sudo sysctl user.max_user_namespaces=10000`. In a container, start it with `--security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
)


class Bubblewrap:
    name = "bwrap"
    confines = True

    def __init__(self, limits: Limits) -> None:
        if sys.platform != "linux":
            raise UsageError("bubblewrap needs Linux. Run Maestro in a Linux container, or under WSL.")
        self._program = find_program("bwrap", package="bubblewrap")
        self._limits = limits
        probe = self.run(Command(["/bin/sh", "-c", ":"], Path("/"), {}, [], timeout=60))
        if not probe.ok:
            raise UsageError(f"bubblewrap cannot make a user namespace here ({probe.tail(200)}). {_NAMESPACE_FIX}")

    def run(self, command: Command) -> Result:
        mounts = with_system(*command.mounts)
        with ExitStack() as stack:
            # The system's single files are copied in, which is quicker than a mount. bwrap closes those that it copies,
            # so no other may be opened: the command would inherit it.
            copied = system_files().intersection(mounts)
            copies = {mount: stack.enter_context(mount.source.open("rb")).fileno() for mount in copied}
            return self._run(command, mounts, copies)

    def _run(self, command: Command, mounts: tuple[Mount, ...], copies: dict[Mount, int]) -> Result:
        options = [*_ISOLATION, *_FRESH]
        for path, target in system_links().items():
            options += ["--symlink", str(target), str(path)]
        for mount in mounts:
            if mount in copies:
                options += ["--file", str(copies[mount]), str(mount.target)]
            else:
                options += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(command.cwd)]
        options += [part for pair in command.env.items() for part in ("--setenv", *pair)]
        if any("\0" in option for option in options):
            return Result(127, "A variable or path cannot hold a NUL character.")
        # Pass the options in an in-memory file, since any user of this machine could read variables on a command line.
        with tempfile.TemporaryFile(dir="/dev/shm") as file:
            file.write(b"".join(os.fsencode(option) + b"\0" for option in options))
            file.seek(0)
            argv = [str(self._program), "--args", str(file.fileno()), "--", *IN_PID_NAMESPACE, *command.argv]
            outer = replace(command, argv=argv, cwd=Path("/"), env={})
            return run_process(outer, self._limits, [file.fileno(), *copies.values()], in_memory=["/tmp", "/dev/shm"])
