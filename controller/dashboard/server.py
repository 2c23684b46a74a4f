"""Listens, and says where."""

import socket
import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import FileResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from blackboard.errors import UsageError
from controller.dashboard.access import STATIC, AccessGuard
from controller.dashboard.api import ERRORS, routes
from controller.dashboard.run_actions import Steering
from controller.signals import terminate_on_hangup

_FILES = Path(__file__).with_name("static")
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_EVERYWHERE = ("0.0.0.0", "[::]")


def serve(steering: Steering, host: str, port: int, other_hosts: list[str], token: str) -> None:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen: {error.strerror}. Give another --port, or 0 for any.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    name = f"[{host}]" if ":" in host else host
    if name not in _LOOPBACK:
        print("Other machines can reach this over plain HTTP. Put TLS or a tunnel before it.", file=sys.stderr)
    name = _LOOPBACK[0] if name in _EVERYWHERE else name
    suffixes = [f":{port}"]
    if port == 80:  # A browser leaves the default port out.
        suffixes.append("")
    hosts = [*other_hosts, *(each + suffix for each in (name, *_LOOPBACK, *other_hosts) for suffix in suffixes)]
    pages = [Route("/", lambda _: FileResponse(_FILES / "index.html")), Mount(STATIC, StaticFiles(directory=_FILES))]
    app = AccessGuard(Starlette(routes=[*pages, *routes(steering)], exception_handlers=ERRORS), token, hosts)
    print(f"http://{name}:{port}/?token={token}", flush=True)
    options = uvicorn.Config(app, lifespan="off", ws="none", log_level="error", timeout_graceful_shutdown=2)
    terminate_on_hangup()
    uvicorn.Server(options).run([listener])
