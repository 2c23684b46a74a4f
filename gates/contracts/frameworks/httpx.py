"""httpx. It is called as requests is, and its clients have a base URL."""

from functools import partial

from gates.contracts.frameworks.requests import VERBS, Session, shortcut
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.values import Unknown

_CLIENTS = ("httpx.Client", "httpx.AsyncClient")

HTTPX = Framework(
    "python",
    r"\bhttpx\.\w+\(",
    {
        **{f"httpx.{verb}": partial(shortcut, verb) for verb in VERBS},
        **dict.fromkeys(_CLIENTS, lambda call: Session(call.arg(None, "base_url"))),
        "httpx.URL": lambda call: call.arg(0),
    },
    types=dict.fromkeys(_CLIENTS, lambda: Session(Unknown("client"))),
)
