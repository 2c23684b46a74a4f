"""An HTTP proxy on a unix socket. It runs outside the sandbox, for as long as one command does."""

import asyncio
import re
import socket
import threading
from asyncio import StreamReader, StreamWriter
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from harness.egress.rules import EgressRules, canonical, classify

MAX_REQUESTS = 5000  # for one command, so that it cannot flood the log
_MAX_OPEN = 200
_PATIENCE = 30  # seconds, for a request's head and for a connection
_END = b"\r\n\r\n"
_REQUEST = re.compile(r"([A-Z]{1,16}) ([!-~]+) (HTTP/1\.[01])")
_HEADER = re.compile(r"([\w-]+):[^\r\n]*")
_REPLACED = {"host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"}


@dataclass
class ProxyRequest:
    """One request, as it is logged. The query string is left out, as it often holds a token."""

    target: str = ""  # host:port
    action: str = ""  # the method and path, or CONNECT
    status: str = "failed"  # or ok, or refused
    error: str = ""


class Proxy:
    def __init__(self, rules: EgressRules) -> None:
        self.rules = rules
        self.requests: list[ProxyRequest] = []
        self._open = 0

    @contextmanager
    def serving(self, path: Path) -> Iterator[None]:
        loop = asyncio.new_event_loop()
        done = asyncio.Event()

        async def serve() -> None:
            server = await asyncio.start_unix_server(self._answer, sock=listener)
            await done.wait()
            server.close()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:  # closing it ends every connection
                runner.run(serve())

        with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
            thread = threading.Thread(target=run, daemon=True)
            thread.start()
            try:
                yield
            finally:
                loop.call_soon_threadsafe(done.set)
                thread.join(_PATIENCE)

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(asyncio.CancelledError):
            if len(self.requests) >= MAX_REQUESTS or self._open >= _MAX_OPEN:
                await reader.read(2**16)  # closing with the request unread would discard our answer
                return _reply(writer, "429 Too Many Requests", "This command has opened too many connections.")
            request = ProxyRequest()
            self.requests.append(request)
            self._open += 1
            try:
                async with asyncio.timeout(_PATIENCE):
                    far_reader, far_writer = await self._admit(request, await reader.readuntil(_END), writer)
                with closing(far_writer):
                    sending = asyncio.create_task(_pump(reader, far_writer))
                    await _pump(far_reader, writer)
                    sending.cancel()
            except (ValueError, EOFError, asyncio.LimitOverrunError) as error:
                request.status = "refused"
                request.error = str(error) if isinstance(error, _Refused) else "it is no well-formed proxy request"
                _reply(writer, "403 Forbidden", f"Maestro refused {request.target or 'this'}: {request.error}.")
            except OSError as error:
                request.error = error.strerror or str(error) or "it did not answer in time"
                _reply(writer, "502 Bad Gateway", f"Maestro could not reach {request.target}: {request.error}.")
            finally:
                self._open -= 1

    async def _admit(
        self, request: ProxyRequest, head: bytes, writer: StreamWriter
    ) -> tuple[StreamReader, StreamWriter]:
        first, *headers = head.removesuffix(_END).decode("latin-1").split("\r\n")
        if not (line := _REQUEST.fullmatch(first)) or not all(map(_HEADER.fullmatch, headers)):
            raise ValueError(first)
        method, target, version = line.groups()
        tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if tunnel else target)
        if not url.hostname or not (tunnel or url.scheme == "http"):
            raise ValueError(target)
        host = canonical(url.hostname)
        port = url.port or (443 if tunnel else 80)
        authority = f"[{host}]" if ":" in host else host
        request.target = f"{authority}:{port}"
        request.action = f"{method} {url.path[:200]}".strip()
        if not self.rules.lists(host, port):
            raise _Refused("that host and port are not listed")
        upstream = not proxy_bypass(host) and port not in self.rules.loopback() and getproxies().get(url.scheme)
        addresses = await self._addresses(host, port, required=not upstream)
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        if upstream:
            far, added = await _dial_proxy(upstream)
            path = request.target if tunnel else f"http://{request.target}{path}"
        else:
            far = await _dial(addresses, port)
            added = []
        if tunnel and not upstream:
            writer.write(b"HTTP/1.1 200 Connection established" + _END)
        else:
            added.append(f"Host: {authority}" if port == 80 else f"Host: {authority}:{port}")
            if not tunnel:
                added.append("Connection: close")
            kept = [header for header in headers if header.partition(":")[0].lower() not in _REPLACED]
            far[1].write("\r\n".join([f"{method} {path} {version}", *added, *kept]).encode("latin-1") + _END)
        request.status = "ok"
        return far

    async def _addresses(self, host: str, port: int, required: bool) -> list[str]:
        """Resolve the host, and return the addresses that the rules admit.

        The proxy connects to these and not to the name, so that a second DNS look-up cannot lead elsewhere.
        """
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError:
            if required:
                raise
            return []  # behind a company's proxy, often only the proxy can look names up
        addresses = [ip_address(entry[4][0]) for entry in found]
        if admitted := [str(address) for address in addresses if self.rules.admits(host, port, address)]:
            return admitted
        raise _Refused(f"it leads to the {classify(addresses[0])} address {addresses[0]}, which is not listed")


class _Refused(ValueError):
    pass


async def _dial(addresses: list[str], port: int) -> tuple[StreamReader, StreamWriter]:
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), 5)
    return await asyncio.open_connection(addresses[-1], port)


async def _dial_proxy(address: str) -> tuple[tuple[StreamReader, StreamWriter], list[str]]:
    """A connection to the user's own proxy, and the headers that it needs."""
    url = urlsplit(address if "//" in address else f"http://{address}")
    secure = url.scheme == "https"
    login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
    far = await asyncio.open_connection(url.hostname, url.port or (443 if secure else 80), ssl=secure or None)
    return far, [f"Proxy-Authorization: Basic {login}"] if url.username else []


async def _pump(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()


def _reply(writer: StreamWriter, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
    writer.write(head.encode() + _END + body)
