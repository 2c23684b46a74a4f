"""Which hosts, ports and addresses a command may reach. Nothing here touches the network."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator

Address = IPv4Address | IPv6Address

WEB_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):(\d{1,5})")
_CARRY_IPV4 = [IPv6Network("64:ff9b::/96"), IPv6Network("::ffff:0:0/96")]  # NAT64, and IPv4-mapped


def classify(address: Address) -> str:
    """One of public, loopback, link-local, private and reserved."""
    address = _plain(address)
    if address.is_loopback or address.is_unspecified:  # a connection to 0.0.0.0 reaches this machine
        return "loopback"
    if address.is_link_local:
        return "link-local"
    if address.is_multicast or address.is_reserved:
        return "reserved"
    if isinstance(address, IPv6Address) and (address.sixtofour or address.teredo or address.is_site_local):
        return "private"
    return "public" if address.is_global else "private"


def _plain(address: Address) -> Address:
    return IPv4Address(int(address) & 0xFFFFFFFF) if any(address in each for each in _CARRY_IPV4) else address


def canonical(host: str) -> str:
    """The host name in lower-case ASCII, with no final dot. Raises ValueError if it is not a valid name."""
    return host.removesuffix(".").encode("idna").decode().lower()


@dataclass(frozen=True)
class Rule:
    host: str | IPv4Network | IPv6Network
    port: int | None = None  # None allows ports 80 and 443
    trusted: bool = False  # whether the name may resolve to any address, even a private one

    @classmethod
    def parse(cls, text: str) -> Self:
        split = _PORT.fullmatch(text.strip())
        host, port = (split[1] or split[2], int(split[3])) if split else (text.strip(), None)
        if port is None or 0 < port < 2**16:
            with suppress(ValueError):
                return cls(ip_network(host.strip("[]")), port)
            with suppress(ValueError):
                if _NAME.fullmatch(name := canonical(host)):
                    return cls(name, port)
        forms = "example.com, *.example.com, example.com:8443, 10.0.0.0/8:443 or [::1]:8080"
        raise ValueError(f"{text!r} is no host. Leave out the scheme and path, as in {forms}")

    @classmethod
    def of_urls(cls, urls: Iterable[str]) -> list[Self]:
        """Trusted rules for these URLs. They are servers that the user's own tools use, often on a private network."""
        rules = set()
        for url in urls:
            with suppress(ValueError):  # such as a host that is a ${VARIABLE}
                parts = urlsplit(url)
                port = parts.port or WEB_PORTS[parts.scheme]
                rules.add(replace(cls.parse(parts.hostname or ""), port=port, trusted=True))
        return list(rules)

    def opens(self, port: int) -> bool:
        return port == self.port if self.port else port in WEB_PORTS.values()

    def names(self, host: str) -> bool:
        if isinstance(self.host, str):
            return host.endswith(self.host[1:]) if self.host.startswith("*") else host == self.host
        try:
            return _plain(ip_address(host)) in self.host
        except ValueError:
            return False

    def vouches_for(self, host: str, address: Address) -> bool:
        if not isinstance(self.host, str):
            return _plain(address) in self.host
        return host == self.host and (self.trusted or (host == "localhost" and address.is_loopback))


def _valid(text: str) -> str:
    Rule.parse(text)
    return text


HostPattern = Annotated[str, AfterValidator(_valid)]


class EgressRules:
    def __init__(self, rules: Iterable[Rule | str] = ()) -> None:
        self._rules = [Rule.parse(rule) if isinstance(rule, str) else rule for rule in rules]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def lists(self, host: str, port: int) -> bool:
        """Whether a rule lists this host and port. Check it before a DNS look-up, which can itself leak data."""
        return any(rule.opens(port) and rule.names(host) for rule in self._rules)

    def admits(self, host: str, port: int, address: Address) -> bool:
        """Whether a listed host may be reached at this address."""
        listed = any(rule.opens(port) and rule.vouches_for(host, address) for rule in self._rules)
        return listed or classify(address) == "public"

    def loopback(self) -> dict[int, str]:
        """The listed ports of this machine, each with the name by which it is listed."""
        return {
            rule.port: host
            for rule in self._rules
            for host in ("localhost", "127.0.0.1")
            if rule.port and rule.host != "*" and rule.names(host)
        }
