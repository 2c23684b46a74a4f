"""Errors that a person can act on. Only the CLI turns them into exit codes."""

from collections.abc import Iterable
from difflib import get_close_matches


class MaestroError(Exception):
    """Says what happened, where, and what to do next."""

    exit_code = 3


class UsageError(MaestroError):
    """The command line, a file or the environment is wrong."""

    exit_code = 2


class InfrastructureError(MaestroError):
    """Redis, git, the sandbox or a model's provider failed."""


class DiskFull(InfrastructureError):
    """The disk is full. A failure at such a time says nothing about the code, so its result must not be kept."""


class LeaseLost(MaestroError):
    """Another process took this work over, so this one may no longer write."""


class Conflict(MaestroError):
    """A write clashed with another writer, whom the message names."""


class Locked(Conflict):
    """Another writer holds a lock."""


class Deadlock(Conflict):
    """Holders of locks wait for each other."""


class Forbidden(MaestroError):
    """A knowledge source wrote beyond its rights."""


class NeedsPerson(MaestroError):
    """The work cannot go on until a person acts. It then starts again from its journal."""

    exit_code = 4


class CapReached(NeedsPerson):
    """The run's money cap leaves no room for another model call."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or lists them all."""
    known = sorted(choices)
    if nearest := get_close_matches(word, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known[:30])}." if known else "There are none."
