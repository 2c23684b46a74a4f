"""Where a process's structlog events go: for people on a terminal, else as JSON lines."""

from typing import TextIO

import structlog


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
        logger_factory=structlog.WriteLoggerFactory(stream),
    )
