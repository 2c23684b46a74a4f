"""Answers requests from a contract's examples. As a program: `stub.py STUBS_FILE USUAL_PORT [PORT]`."""

import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]


def serves(stubs: list[Json], address: str) -> bool:
    return any(re.fullmatch(each["pattern"], urlsplit(address).path) for each in stubs)


def example_for(stubs: list[Json], method: str, address: str, body: bytes) -> Json | None:
    """The endpoint's example that is most like the request. Among equals, it is the first that succeeds."""
    parts = urlsplit(address)
    try:
        sent = json.loads(body)
    except ValueError:
        sent = None

    def likeness(example: Json) -> tuple[bool, ...]:
        own = urlsplit(example["url"])
        same_path = own.path == parts.path
        return (
            same_path,
            same_path and own.query == parts.query,
            same_path and example["request"] == sent,
            example["status"] < 300,
        )

    fitting = [each for each in stubs if each["method"] == method and re.fullmatch(each["pattern"], parts.path)]
    return max(fitting, key=likeness, default=None)


def serve_in_background(stubs: list[Json], port: int) -> None:
    """Return once the server listens. It ends with the command that started it."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            missing: Json = {"status": 404, "response": {"error": "No example of the contract is for this request."}}
            example = example_for(stubs, self.command, self.path, body) or missing
            content = b"" if example["response"] is None else json.dumps(example["response"]).encode()
            self.send_response(204 if self.command == "OPTIONS" else example["status"])
            self.send_header("content-type", "application/json")
            for name in ("origin", "headers", "methods"):
                self.send_header(f"access-control-allow-{name}", "*")
            self.end_headers()
            if self.command != "OPTIONS":
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        sys.exit(f"The stub cannot listen on port {port}: {error}. Give it another port.")
    print(f"The contracts' examples are served at http://localhost:{server.server_port}.", flush=True)
    if not os.fork():
        os.close(sys.stdout.fileno())  # so that a pipe from this program ends
        server.serve_forever()


if __name__ == "__main__":
    if not sys.argv[-1].isdecimal():
        sys.exit("Give a port's number, or nothing for the app's own port.")
    serve_in_background(json.loads(Path(sys.argv[1]).read_text()), int(sys.argv[-1]))
