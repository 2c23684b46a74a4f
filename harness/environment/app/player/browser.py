"""Launches Chromium so that it can reach only the servers that it is given."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from playwright.sync_api import Browser, BrowserContext, Error, sync_playwright

from .processes import port_of

_KEPT_VARIABLES = ("HOME", "PATH", "LANG", "SANDBOX_COMMAND")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
# Chromium sends loopback addresses past any proxy, unless its bypass list holds this rule. Later rules win.
_NO_BYPASS = "<-loopback>"


class BrowserFailure(Exception):
    pass


@dataclass(frozen=True)
class ConfinedBrowser:
    """All that is not for the app goes to a proxy that refuses it, redirects and WebSockets included."""

    browser: Browser
    proxy: str

    def context_for(self, servers: list[str]) -> BrowserContext:
        direct = [f"{host}:{port_of(server)}" for server in servers for host in _LOOPBACK]
        return self.browser.new_context(
            proxy={"server": self.proxy, "bypass": ",".join([_NO_BYPASS, *direct])},
            viewport={"width": 1280, "height": 720},
            service_workers="block",
            accept_downloads=False,
        )


@contextmanager
def open_browser(program: str) -> Iterator[ConfinedBrowser]:
    for name in set(os.environ) - set(_KEPT_VARIABLES):  # The project's own, such as NODE_OPTIONS, are not for it.
        del os.environ[name]
    with ExitStack() as stack:
        refusing = stack.enter_context(socket.socket())
        refusing.bind(("127.0.0.1", 0))  # It never listens.
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        try:
            browser = stack.enter_context(sync_playwright()).chromium.launch(
                executable_path=program,
                proxy={"server": proxy, "bypass": _NO_BYPASS},
                args=["--disable-gpu", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp"],
            )
        except Error as error:
            raise BrowserFailure(error.message[:600]) from error
        stack.callback(browser.close)
        yield ConfinedBrowser(browser, proxy)
