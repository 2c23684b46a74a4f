"""requests, and its sessions."""

from functools import partial

from gates.contracts.http.clients import Client, send, stray_call
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call
from gates.contracts.reading.values import UNKNOWN, Value
from gates.contracts.surface import METHODS

VERBS = [*(method.lower() for method in METHODS), "request", "stream"]


class Session(Client):
    def assign(self, name: str, value: Value) -> None:
        if name == "base_url":
            self.rebase(value)

    def invoke(self, name: str, call: Call) -> Value:
        if name in VERBS:
            general = name.upper() not in METHODS
            method = call.arg(0, "method") if general else name
            send(call, method, call.arg(int(general), "url"), self, call.arg(None, "json"))
        return UNKNOWN


def shortcut(verb: str, call: Call) -> Value:
    return Session().invoke(verb, call)


_SESSIONS = ("requests.Session", "requests.session", "requests.sessions.Session")

REQUESTS = Framework(
    "python",
    r"\brequests\.\w+\(|session\.(?:get|delete)\(\s*(?:f?[\"']|self\.)",
    {
        **{f"requests.{verb}": partial(shortcut, verb) for verb in VERBS},
        **dict.fromkeys(_SESSIONS, lambda _: Session()),
    },
    types=dict.fromkeys(_SESSIONS, Session),
    stray=stray_call,
)
