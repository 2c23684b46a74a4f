"""Lets in only the holder of the token, and only from the dashboard's own page."""

import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blackboard.home import home_folder

STATIC = "/static/"  # the same for everyone, so it needs no token

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


def load_token(renew: bool = False) -> str:
    """The dashboard's token. It is stored, so that an open page outlives a restart of the server."""
    file = home_folder("dashboard") / "token"
    file.touch(mode=0o600)
    if renew or not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(24))
    return file.read_text().strip()


class AccessGuard:
    """Refuses requests that lack the token.

    There is no cookie, as a browser would send that to every other port of the same host.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> PlainTextResponse | None:
        host = request.headers.get("host", "").lower()
        origin = request.headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse("The dashboard does not answer to this name. See its --allow-host.", 403)
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("The dashboard answers only its own page.", 403)
        given = request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get(
            "token", ""
        )
        if not request.scope["path"].startswith(STATIC) and not secrets.compare_digest(given.encode(), self._token):
            text = "Open the whole address that `maestro dashboard` printed, with its token."
            return PlainTextResponse(text, 401, {"www-authenticate": "Bearer"})
        return None
