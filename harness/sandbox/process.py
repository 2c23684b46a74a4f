"""Runs one process under limits on time, memory, processes and output."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from harness.sandbox.cancellation import on_cancel
from harness.sandbox.process_tree import ProcessTree
from harness.sandbox.protocol import Command, Result
from harness.sandbox.settings import Limits

KEPT_BYTES = 256 * 2**10  # kept from the start of the output, and as many from its end
_POLL_SECONDS = 0.1


class Capture:
    """Keeps both ends of a stream of any length."""

    def __init__(self, on_output: Callable[[bytes], None] | None = None) -> None:
        self._on_output = on_output
        self._head = b""
        self._tail = b""
        self.total = 0

    def add(self, chunk: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-KEPT_BYTES:]
        self.total += len(chunk)
        if self._on_output:
            self._on_output(chunk)

    def text(self) -> str:
        cut = self.total - len(self._head) - len(self._tail)
        return (self._head + (b"\n[%d bytes cut]\n" % cut if cut else b"") + self._tail).decode(errors="replace")


def run_process(
    command: Command, limits: Limits, keep_open: Sequence[int] = (), in_memory: Sequence[str] = (), mark: str = ""
) -> Result:
    """Run the command to its end. Its input stays open until then, because `parent_watchdog` acts when it closes."""
    try:
        process = subprocess.Popen(
            command.argv,
            cwd=command.cwd,
            env=command.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=keep_open,
        )
    except (OSError, ValueError) as error:
        return Result(127, f"The command could not be started: {error}")
    capture = Capture(command.on_output)
    process_tree = ProcessTree(process.pid, in_memory, mark)
    ended = threading.Event()
    reasons = []

    def stop(reason: str) -> None:
        reasons.append(reason)
        process_tree.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    def drain() -> None:
        assert process.stdout
        with process.stdout as stream:
            while chunk := os.read(stream.fileno(), 2**16):
                capture.add(chunk)
                if capture.total > limits.output_mb * 2**20:
                    stop(limits.past("output_mb"))
                    break

    def watch() -> None:
        deadline = time.monotonic() + command.timeout
        while not ended.wait(_POLL_SECONDS):
            if reason := process_tree.excess(limits):
                stop(reason)
            elif time.monotonic() > deadline:
                stop(command.overdue)

    threads = [threading.Thread(target=task, daemon=True) for task in (drain, watch)]
    for thread in threads:
        thread.start()
    try:
        with on_cancel(lambda: stop("cancelled")):
            process.wait()
    finally:
        ended.set()
        stop("")  # kill whatever the command left running
        assert process.stdin
        process.stdin.close()
    for thread in threads:
        thread.join(timeout=5)
    return Result(process.returncode, capture.text(), next(filter(None, reasons), ""))
