"""A process and all that it has started, as /proc shows them."""

import os
import re
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.sandbox.settings import Limits

_PROC = Path("/proc")


@dataclass(frozen=True)
class _Process:
    parent: int
    threads: int
    resident: int  # bytes


class ProcessTree:
    """Measures and kills a command's processes.

    rlimits cannot do this: they count memory for each process alone, and do not bind root.
    """

    def __init__(self, first: int, in_memory: Sequence[str], mark: str) -> None:
        """`in_memory` names the folders whose files, as these processes see them, take up memory.

        `mark` is a variable that members inherit. With no PID namespace, it is all that ties an orphan to them.
        """
        self._first = first
        self._in_memory = in_memory
        self._mark = mark.encode()
        self._members = {first}
        self._strangers: set[int] = set()
        self._counting = threading.Lock()

    def excess(self, limits: Limits) -> str:
        """A message that names the limit which these processes have exceeded, or "" if none."""
        with self._counting:
            members = self._census()
        if sum(each.threads for each in members.values()) > limits.processes:
            return limits.past("processes")
        room = limits.memory_mb * 2**20 - self._stored(members)
        # The RSS sum is quick but counts shared pages many times, so the slower PSS sum confirms it.
        if sum(each.resident for each in members.values()) > room and sum(map(_share, members)) > room:
            return limits.past("memory_mb")
        return ""

    def kill(self) -> None:
        """Kill the marked processes, including any that started a new session and so escape a signal to the group."""
        with self._counting:
            for pid in self._census() if self._mark else ():
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)

    def _census(self) -> dict[int, _Process]:
        alive = {int(entry.name) for entry in _PROC.glob("[0-9]*")}
        self._strangers &= alive
        seen = {pid: process for pid in alive - self._strangers if (process := _read(pid))}
        self._members.intersection_update(seen)
        self._members |= {pid for pid in seen if self._mark and self._mark in _variables(pid)}
        while born := {pid for pid, each in seen.items() if each.parent in self._members} - self._members:
            self._members |= born
        # Remember unrelated processes, to skip them next time. One whose parent ended during this scan is checked
        # again.
        known = {0, *seen, *self._strangers}
        self._strangers |= {pid for pid, each in seen.items() if each.parent in known} - self._members
        return {pid: seen[pid] for pid in self._members}

    def _stored(self, members: dict[int, _Process]) -> int:
        """The bytes used in the sandbox's in-memory folders.

        They are measured through a grandchild of the first process, since one exists only once the folders are mounted.
        """
        for pid in (pid for pid, each in members.items() if self._first not in (pid, each.parent)):
            with suppress(OSError):
                disks = [os.statvfs(f"/proc/{pid}/root{folder}") for folder in self._in_memory]
                return sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks)
        return 0


def _read(pid: int) -> _Process | None:
    try:
        fields = (_PROC / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return _Process(int(fields[1]), int(fields[17]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))
    except (OSError, IndexError):
        return None


def _variables(pid: int) -> list[bytes]:
    try:
        return (_PROC / f"{pid}/environ").read_bytes().split(b"\0")
    except OSError:
        return []


def _share(pid: int) -> int:
    """The process's proportional set size in bytes: each shared page is split among the processes that share it."""
    with suppress(OSError):
        if found := re.search(rb"^Pss: +(\d+)", (_PROC / f"{pid}/smaps_rollup").read_bytes(), re.M):
            return int(found[1]) * 1024
    return process.resident if (process := _read(pid)) else 0
