"""Gives one command a way to the hosts that it may reach."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.egress import relay
from harness.egress.proxy import Proxy
from harness.egress.rules import EgressRules
from harness.environment.host_tools import host_tools
from harness.sandbox.protocol import Command, Mount, Result, Sandbox

Log = Callable[..., None]  # takes an action's type and target, then its fields by name

_INSIDE = Path("/run/maestro")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def unlogged(*_: str, **__: str) -> None:
    """For work outside a run, which has no log."""


@dataclass(frozen=True)
class Network:
    rules: EgressRules = field(default_factory=EgressRules)
    log: Log = unlogged
    setting: str = "network.allow in the policy"  # where a person lists another host

    def run(self, sandbox: Sandbox, command: Command) -> Result:
        if not self.rules or command.sealed:
            return sandbox.run(command)
        trusted = {name: path for name in _CERTIFICATES if os.path.isabs(path := os.environ.get(name, ""))}  # noqa: PTH117
        if not sandbox.confines:
            proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
            return sandbox.run(replace(command, env=trusted | proxies | command.env))
        proxy = Proxy(self.rules)
        # Use /tmp and not TMPDIR, as a socket's path is limited to about a hundred bytes.
        with tempfile.TemporaryDirectory(prefix="maestro-", dir="/tmp") as folder, proxy.serving(Path(folder, "proxy")):
            shutil.copy(relay.__file__, folder)
            ports = ",".join(f"{host}:{port}" for port, host in self.rules.loopback().items())
            start = [
                host_tools().default_python / "bin" / "python",
                "-I",
                "-S",
                _INSIDE / "relay.py",
                _INSIDE / "proxy",
                ports,
            ]
            files = [Mount(path, path) for path in map(Path, set(trusted.values())) if path.exists()]
            mounts = [*command.mounts, *files, Mount(Path(folder), _INSIDE)]
            argv = [*map(str, start), *command.argv]
            result = sandbox.run(replace(command, argv=argv, env=trusted | command.env, mounts=mounts))
        requests = Counter((each.target, each.status, each.action, each.error) for each in proxy.requests)
        for (target, status, action, error), count in requests.items():  # An install makes hundreds that are alike.
            note = f"{action}, {count} times" if count > 1 else action
            self.log("NETWORK_REQUEST", target, status=status, note=note, error=error)
        # Most programs do not print a proxy's answer, so add each refusal to the output to explain the failure.
        refused = {each.target: each.error for each in proxy.requests if each.status == "refused" and each.target}
        notes = [f"\n[Maestro refused {target}: {why}. See {self.setting}.]" for target, why in refused.items()]
        return replace(result, output=result.output + "".join(notes[:10]))
