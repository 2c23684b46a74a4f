"""Variables that a setting passes into a sandbox. Their values must not come out again in a log."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from blackboard.errors import UsageError
from harness.sandbox.protocol import Result

_SHORTEST_SECRET = 8  # hiding a short value such as `1` or `true` would garble the output
_CREDENTIAL = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")


@dataclass(frozen=True)
class Variables:
    values: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)  # by name

    @classmethod
    def named(cls, entries: Iterable[str], setting: str) -> Self:
        values = {}
        secrets = {}
        for name, given, value in (entry.partition("=") for entry in entries):
            if not given and name not in os.environ:
                raise UsageError(f"{setting} names {name}, which is not set. Set it where the worker runs.")
            values[name] = value if given else os.environ[name]
            if not given and len(values[name]) >= _SHORTEST_SECRET:
                secrets[name] = values[name]
        return cls(values, secrets)

    @classmethod
    def credentials(cls) -> Self:
        """This process's variables that look like credentials, as secrets to hide. None of them is passed on."""
        found = {name: value.strip() for name, value in os.environ.items() if _CREDENTIAL.search(name)}
        return cls(secrets={name: value for name, value in found.items() if len(value) >= _SHORTEST_SECRET})

    def hidden(self, text: str) -> str:
        for name, secret in sorted(self.secrets.items(), key=lambda item: -len(item[1])):
            text = text.replace(secret, f"[{name}]")
        return text

    def redact(self, result: Result) -> Result:
        return replace(result, output=self.hidden(result.output), stopped=self.hidden(result.stopped))
