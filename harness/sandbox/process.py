"""Runs one process under limits on time and output."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.sandbox.protocol import Result

KEPT_BYTES = 256 * 2**10  # of each end of the output
MAX_OUTPUT_BYTES = 64 * 2**20


class Capture:
    """Keeps both ends of a stream of any length."""

    def __init__(self) -> None:
        self._head, self._tail, self.total = b"", b"", 0

    def add(self, chunk: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-KEPT_BYTES:]
        self.total += len(chunk)

    def text(self) -> str:
        cut = self.total - len(self._head) - len(self._tail)
        return (self._head + (b"\n[%d bytes cut]\n" % cut if cut else b"") + self._tail).decode(errors="replace")


def run_process(argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float) -> Result:
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return Result(127, f"{argv[0]} could not be started: {error}")
    capture, reasons = Capture(), []

    def stop(reason: str) -> None:
        reasons.append(reason)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    def drain() -> None:
        assert process.stdout
        with process.stdout as stream:
            while capture.total <= MAX_OUTPUT_BYTES and (chunk := os.read(stream.fileno(), 2**16)):
                capture.add(chunk)
            if capture.total > MAX_OUTPUT_BYTES:
                stop(f"stopped after {MAX_OUTPUT_BYTES // 2**20} MiB of output")

    reader = threading.Thread(target=drain, daemon=True)
    timer = threading.Timer(timeout, stop, [f"timed out after {timeout:.3g} s"])
    timer.daemon = True
    reader.start()
    timer.start()
    try:
        process.wait()
    finally:
        timer.cancel()
        stop("")  # whatever it left running
    reader.join(timeout=2)
    return Result(process.returncode, capture.text(), reasons[0])
