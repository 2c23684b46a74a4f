"""Keeps text from models and repositories as text."""

import re

from blackboard.events import Event

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """With escape codes and other controls written out, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def event_line(event: Event) -> str:
    status = "" if event.status == "ok" else f" {event.status}"
    detail = " ".join((event.error or event.note).split())
    head = (
        f"{event.timestamp[11:19]} {event.agent_id:<18} {event.action_type:<14} {' '.join(event.target.split())[:100]}"
    )
    return inert(f"{head}{status}{': ' if detail else ''}{detail[:200]}")
