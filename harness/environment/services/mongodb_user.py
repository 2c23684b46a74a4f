"""Runs inside the sandbox: `mongodb_user.py USER PASSWORD DATABASE...` adds a user to the data in `$DATA`.

conda-forge's MongoDB has no shell from version 6 on, so this sends the command in the wire protocol's OP_MSG.
"""

import os
import socket
import struct
import subprocess
import sys

_OP_MSG = 2013
_OK = b"\x01ok\x00" + struct.pack("<d", 1)


def bson(document: dict[str, object]) -> bytes:
    """Encode a document of strings, lists and documents."""
    body = b""
    for name, value in document.items():
        key = name.encode() + b"\0"
        if isinstance(value, str):
            body += b"\x02" + key + struct.pack("<i", len(value.encode()) + 1) + value.encode() + b"\0"
        elif isinstance(value, list):
            body += b"\x04" + key + bson({str(index): item for index, item in enumerate(value)})
        elif isinstance(value, dict):
            body += b"\x03" + key + bson(value)
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def send(port: int, command: dict[str, object]) -> None:
    message = bytes(5) + bson(command)  # no flags, and one section of kind 0
    with socket.create_connection(("127.0.0.1", port)) as server, server.makefile("rb") as replies:
        server.sendall(struct.pack("<iiii", len(message) + 16, 1, 0, _OP_MSG) + message)
        reply = replies.read(int.from_bytes(replies.read(4), "little") - 4)
    if _OK not in reply:
        sys.exit(f"MongoDB refused the user: {reply!r}")


def main(user: str, password: str, *databases: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start = ["mongod", f"--dbpath={os.environ['DATA']}", f"--port={port}", "--nounixsocket"]
    server = subprocess.Popen(start, stdout=subprocess.PIPE)
    try:
        if not any(b"aiting for connections" in line for line in server.stdout or ()):
            sys.exit("mongod ended before it took connections.")
        roles = [{"role": "root", "db": "admin"}]
        for database in databases:
            send(port, {"createUser": user, "pwd": password, "roles": roles, "$db": database})
    finally:
        server.terminate()
        server.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
