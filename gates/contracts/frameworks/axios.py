"""axios, and its instances."""

import re

from gates.contracts.http.clients import Client, send
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call, Function, text
from gates.contracts.reading.values import SPREAD, UNKNOWN, Builtin, External, Unknown, Value, each, entry
from gates.contracts.surface import METHODS


class Axios(Client):
    def member(self, name: str) -> Value:
        if name == "baseURL":
            return self.base
        if name == "interceptors":
            return {"request": {"use": Builtin(self._intercept)}, SPREAD: UNKNOWN}
        name = name.lstrip("$")  # Nuxt's shortcuts
        known = name.removesuffix("Form").upper() in METHODS or name in ("create", "request")
        return self if name in ("defaults", "default") else super().member(name) if known else External(f"axios.{name}")

    def _intercept(self, call: Call) -> Value:
        hook = call.arg(0)
        written = text(hook.node) if type(hook) is Function else ""
        self.rewrites = self.rewrites or bool(re.search(r"\.url\s*\+?=[^=]", written))
        if re.search(r"\.baseURL\s*=[^=]", written):
            self.base = Unknown("api")
        return UNKNOWN

    def assign(self, name: str, value: Value) -> None:
        if name == "baseURL":
            self.rebase(value)

    def send(self, method: Unknown) -> Value:
        return Builtin(lambda call: send(call, method, call.arg(0), self) and UNKNOWN)

    def invoke(self, name: str, call: Call) -> Value:
        if name == "create":
            return Axios(entry(call.arg(0), "baseURL", default=self.base))
        if name in ("", "request"):
            alone = type(call.arg(0)) is dict or (len(call.args) == 1 and name == "request")
            config = call.arg(0 if alone else 1)
            address = entry(config, "url") if alone else call.arg(0)
            body = entry(config, "data")
            method = each(config, lambda one: entry(one, "method") or "GET")
        else:
            with_body = name.startswith("p")
            config = call.arg(1 + with_body)
            body = call.arg(1) if with_body else None
            method = name.removesuffix("Form")
            address = call.arg(0)
        own_base = type(config) is dict and "baseURL" in config
        send(call, method, address, Client(entry(config, "baseURL")) if own_base else self, body)
        return UNKNOWN


def _configured_elsewhere() -> Axios:
    return Axios(Unknown("api"))


AXIOS = Framework(
    "javascript",
    r"axios(?:\.\$?\w+)?\s*[(<\[]|baseURL",
    objects={
        **dict.fromkeys(("axios", "window.axios", "vue.axios"), Axios),
        **dict.fromkeys(("$axios", "$http"), _configured_elsewhere),
    },
    types={"axios.AxiosInstance": _configured_elsewhere},
)
