"""Tells a person at the terminal what is being installed, for commands that have no run and so no log."""

import sys
import threading
import time

_EVERY_SECONDS = 20
_running: dict[str, threading.Event] = {}


def sentence(action_type: str, target: str, status: str, note: str = "") -> str:
    """An install's event in words, such as `installing the dependencies of web with pnpm`."""
    verb = {"started": "installing", "ok": "installed"}.get(status, "could not install")
    if action_type == "PROGRAM":
        return f"{verb} {target}"
    where = "" if target == "." else f" of {target}"
    return f"{verb} the dependencies{where} with {note}"


def print_progress(action_type: str, target: str, status: str = "", note: str = "", error: str = "") -> None:
    """A log that prints each install to standard error, and a line every so often while it lasts."""
    if action_type not in ("DEPENDENCIES", "PROGRAM"):
        return
    line = "".join(each for each in sentence(action_type, target, status, note) if each.isprintable())
    cause = "".join(filter(str.isprintable, error.partition("\n")[0]))
    print(f"{line}: {cause}" if cause else line, file=sys.stderr, flush=True)
    if ended := _running.pop(target, None):
        ended.set()
    if status == "started":
        _running[target] = threading.Event()
        threading.Thread(target=_repeat, args=(line, _running[target]), daemon=True).start()


def _repeat(line: str, ended: threading.Event) -> None:
    start = time.monotonic()
    while not ended.wait(_EVERY_SECONDS):
        print(f"still {line} ({time.monotonic() - start:.0f} s)", file=sys.stderr, flush=True)
