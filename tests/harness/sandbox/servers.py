"""A web server that belongs to a test."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    def __init__(self, pages, tls_in=None):
        """With `tls_in`, it speaks TLS under a certificate that it makes in that folder."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.seen, self.port = pages, [], self.server_address[1]
        self.url = f"{'https' if tls_in else 'http'}://localhost:{self.port}"
        if tls_in:
            self.certificate, key = tls_in / "certificate.pem", tls_in / "key.pem"
            make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test -addext"
            names = ["subjectAltName=DNS:localhost", "-addext", "basicConstraints=critical,CA:FALSE"]
            files = ["-keyout", key, "-out", self.certificate]
            subprocess.run([*make.split(), *names, *files], check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, dict(self.headers)))
        page = self.server.pages.get(self.path.partition("?")[0])
        self.reply(200 if page else 404, page or b"")

    def do_POST(self):
        self.reply(200, self.rfile.read(int(self.headers["Content-Length"])))

    do_CONNECT = do_HEAD = do_GET

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if body.startswith(b"{") else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass
