"""What Maestro must know of a service to supply it."""

import signal
from abc import ABC, abstractmethod

from harness.sandbox.settings import ServiceSettings


class ServiceKind(ABC):
    """How to fetch, initialise and start one kind of service.

    In the settings that its methods are given, the port is set and the version is one that `release` returned.
    """

    port: int
    program: str  # the server
    clients: tuple[str, ...] = ()  # programs that go on a command's PATH
    hosts: tuple[str, ...]  # the names by which compose files and workflows usually know it
    ready: str  # what the server logs once it takes connections
    oldest: int  # the earliest major version that conda-forge has
    stop_signal = signal.SIGTERM
    stale_files: tuple[str, ...] = ()  # left in the data folder by a server that was killed
    refuses_root = False
    stand_in = ""  # what is supplied instead, if conda-forge lacks the real thing

    def release(self, declared: str) -> str:
        """The version to fetch for a declared one, which is numbers and dots. Empty for the latest."""
        return declared and str(max(int(declared.partition(".")[0]), self.oldest))

    @abstractmethod
    def packages(self, version: str) -> list[str]:
        """The conda-forge packages to fetch for this version."""

    def initialise(self, settings: ServiceSettings) -> str:
        """A shell script that fills the empty folder `$DATA` with the user and database. `$PREFIX` has the server."""
        return ":"

    @abstractmethod
    def arguments(self, settings: ServiceSettings) -> list[str]:
        """The server's arguments. @DATA@, @PORT@ and @ADDRESSES@ in them are replaced when it starts."""

    def variables(self, settings: ServiceSettings) -> dict[str, str]:
        """The environment variables by which clients find the server."""
        return {}


def pinned(package: str, version: str) -> str:
    return f"{package}={version}" if version else package
