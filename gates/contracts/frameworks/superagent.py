"""superagent."""

from gates.contracts.http.clients import Client, Sent, send
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call
from gates.contracts.reading.values import UNKNOWN, Builtin, External, Native, Unknown, Value
from gates.contracts.surface import METHODS


def _prefix(plugin: Value) -> Value:
    known = type(plugin) is External and plugin.name == "superagent-prefix" and plugin.call
    return plugin.call.arg(0) if known else None


class Agent(Client):
    def member(self, name: str) -> Value:
        return self if name == "default" else super().member(name)

    def send(self, method: Unknown) -> Value:
        return Builtin(lambda call: _Pending(send(call, method, call.arg(0), self)))

    def invoke(self, name: str, call: Call) -> Value:
        if not name:
            method, address = call.values()[:2] if len(call.args) > 1 else ("GET", call.arg(0))
            return _Pending(send(call, method, address, self))
        if name == "del" or name.upper() in METHODS:
            return _Pending(send(call, "DELETE" if name == "del" else name, call.arg(0), self))
        if name == "use":
            self.rebase(_prefix(call.arg(0)))
        return Agent() if name == "agent" else self


class _Pending(Native):
    """A request that is still being put together."""

    def __init__(self, sent: Sent) -> None:
        self._sent = sent

    def invoke(self, name: str, call: Call) -> Value:
        if name == "use" and (prefix := _prefix(call.arg(0))):
            self._sent.client = Client(prefix)
        call.scope.unit.walker.hand_over(call)
        return self


SUPERAGENT = Framework(
    "javascript",
    r"superagent",
    dict.fromkeys(("superagent-promise", "superagent-use", "superagent-defaults"), lambda call: call.arg(0) or UNKNOWN),
    {"superagent": Agent},
)
