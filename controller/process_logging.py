"""Where a process's structlog events go: for people on a terminal, else as JSON lines."""

from contextlib import suppress
from typing import TextIO

import structlog


class _Logger(structlog.WriteLogger):
    def msg(self, message: str) -> None:
        with suppress(OSError, ValueError):  # a full disk must not turn a log line into a failure
            super().msg(message)

    debug = info = warning = error = critical = msg


def log_to(stream: TextIO) -> None:
    readable = [structlog.dev.ConsoleRenderer()]
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *(readable if stream.isatty() else as_json),
        ],
        logger_factory=lambda *_: _Logger(stream),
    )
