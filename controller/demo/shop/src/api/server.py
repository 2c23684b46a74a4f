"""Serves the API and the pages. Run it from src with `python -m api.server`, and open /orders/A1."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from api.routes import answer

UI = Path(__file__).parents[1] / "ui"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.startswith("/api/"):
            status, body = answer(self.path)
            self.send(status, "application/json", json.dumps(body))
        elif self.path == "/order.js":
            self.send(200, "text/javascript", (UI / "order.js").read_text())
        else:
            self.send(200, "text/html", (UI / "order.html").read_text())

    def send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 8123), Handler).serve_forever()
