"""What all HTTP client libraries share, and how their calls are turned into requests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gates.contracts.reading.evaluator import Evaluator
from gates.contracts.reading.scopes import Call
from gates.contracts.reading.values import (
    SPREAD,
    Either,
    Native,
    SourceLocation,
    Text,
    Unknown,
    Value,
    fallback,
    join,
    options_of,
    vague,
)
from gates.contracts.surface import METHODS, SOCKET, HttpCall, Traffic, Unresolved

_BASE = re.compile(r"base|host|origin|server|api|root|url|uri|backend|domain|prefix|address|endpoint|service", re.I)
_PATH = re.compile(r"path|url|uri|endpoint|resource|route|suffix|link|href", re.I)
_QUERY = re.compile(r"query|param|^qs$|search|filter|args", re.I)
_MAX_FORMS = 32
Choices = dict[str, int]


class Client(Native):
    def __init__(self, base: Value = None) -> None:
        self.base = base
        self.rewrites = False  # a hook changes each address before it is sent

    def rebase(self, base: Value) -> None:
        """Set the base URL. A known one is never replaced by an unknown one."""
        if base is not None:
            self.base = base if vague(self.base) else fallback(base, lambda: self.base)


@dataclass
class Sent:
    trail: tuple[SourceLocation, ...]  # the calls that led to it, outermost first
    method: Value
    address: Value
    client: Client | None
    body: Value = None
    generated: bool = False


def send(call: Call, method: Value, address: Value, client: Client | None = None, body: Value = None) -> Sent:
    evaluator = call.scope.unit.walker.evaluator
    evaluator.path_given = evaluator.path_given or any(map(_is_given, options_of(address)))
    evaluator.found.append(sent := Sent(evaluator.trail(call), method, address, client, body))
    return sent


def _is_given(address: Value) -> bool:
    """Whether a function's parameter supplies more of the address than a single id or query value."""
    parts = address.parts if type(address) is Text else (address,)
    return any(
        type(part) is Unknown and part.given and (not str(before).endswith(("/", "=")) or _PATH.search(part.name))
        for before, part in zip(("", *parts), parts, strict=False)
    )


def stray_call(call: Call, receiver: Value) -> None:
    """Record as unresolved a call that looks like a request or a route, but is on an object that is not known."""
    if receiver is not None and (call.name.upper() in METHODS or call.name in ("route", "del")):
        first = call.arg(0)
        start = first.parts[0] if type(first) is Text else first
        if type(start) is str and start.startswith("/"):
            evaluator = call.scope.unit.walker.evaluator
            evaluator.unresolved.append(
                Unresolved("call", *evaluator.trail(call)[0], f"what `.{call.name}` is called on is not known")
            )


def collect_requests(evaluator: Evaluator, traffic: Traffic) -> None:
    """Add the requests that the evaluator found to `traffic`.

    Each is located at the innermost call that knows its path. Calls further in are only wrappers.
    """
    readings: dict[tuple[SourceLocation, ...], list[tuple[HttpCall | None, bool]]] = {}
    for sent in evaluator.found:
        if isinstance(sent, Sent):
            readings.setdefault(sent.trail, []).extend(_read(sent))
    settled = {trail for trail, found in readings.items() if all(request and sure for request, sure in found)}
    live = {
        trail: found for trail, found in readings.items() if not any(trail[i:] in settled for i in range(1, len(trail)))
    }
    passed_on = {trail[i:] for trail in live for i in range(1, len(trail))}
    improved = {
        trail[i:] for trail, found in live.items() if any(each for each, _ in found) for i in range(1, len(trail))
    }
    requests: dict[tuple[str, int, str, str], HttpCall] = {}
    for trail, found in live.items():
        for request, sure in found:
            if request and (sure or trail not in improved):
                key = request.file, request.line, request.method, request.path
                if key not in requests or requests[key].origin.startswith("{"):
                    requests[key] = request
            elif not request and trail not in passed_on:
                traffic.unresolved.append(Unresolved("call", *trail[0], "its path or method is not known"))
    traffic.requests = [requests[key] for key in sorted(requests)]


def _forms(value: Value, chosen: Choices) -> Iterator[tuple[list[Value], Choices]]:
    """Each string that the value can be, as a list of parts, with the branches taken to get there."""
    if type(value) is Either:
        for index, option in enumerate(value.options):
            if chosen.get(value.condition, index) == index:
                yield from _forms(option, chosen | {value.condition: index})
    elif type(value) is Text:
        forms: list[tuple[list[Value], Choices]] = [([], chosen)]
        for part in value.parts:
            longer = ((parts + more, after) for parts, before in forms for more, after in _forms(part, before))
            forms = list(islice(longer, _MAX_FORMS))
        yield from forms
    else:
        yield [value], chosen


def _read(sent: Sent) -> Iterator[tuple[HttpCall | None, bool]]:
    """Each request that the call may send, or None for one that cannot be read.

    Each comes with whether it is certain. If it is not, a caller of the enclosing function may know more.
    """
    if sent.client and sent.client.rewrites:
        yield None, False
        return
    complete = type(sent.body) is dict and not any(key.startswith(SPREAD) for key in sent.body)
    for (method, *more), chosen in _forms(sent.method, {}):
        addresses = list(islice(_forms(sent.address, chosen), _MAX_FORMS))
        read = {
            _address(parts, base)
            for parts, after in addresses
            for base, _ in _forms(sent.client and sent.client.base, after)
        }
        unrelated = chosen and len(read) > 1  # which method goes with which path is not known
        for each in read:
            if not each or more or unrelated or str(method).upper() not in (*METHODS, SOCKET):
                yield None, False
            else:
                origin, path, sure = each
                fields = list(sent.body) if complete else None
                yield (
                    HttpCall(method.upper(), path, *sent.trail[0], origin, sent.trail[-1].file, sent.generated, fields),
                    sure,
                )


def _address(parts: list[Value], base: list[Value]) -> tuple[str, str, bool] | None:
    """The origin and path of an address, and whether they are certain whoever the caller is. None if unreadable."""
    whole = join(*parts)
    first = whole.parts[0] if type(whole) is Text else whole
    if whole == "" and base in ([None], [""]):
        return None
    if base not in ([None], [""]) and not (type(first) is str and re.match(r"\w+://", first)):
        start = join(*base) if not vague(base[0]) or len(base) > 1 else Unknown(getattr(base[0], "name", "") + " base")
        if type(first) is Unknown and type(whole) is Text and first.setting:
            start = ""
        whole = join(start, "/" if start and type(first) is str and first[:1] not in "/" else "", whole)
    holes: list[Unknown] = []
    written = ""
    for part in whole.parts if type(whole) is Text else [whole]:
        holes += [] if type(part) is str else [part]
        written += part.replace("\0", "") if type(part) is str else "\0"
    written = re.split(r"[?#]", written)[0]
    holes = holes[: written.count("\0")]
    after_path = re.search(r".[^/]\0$|^/\0$", written) and not re.fullmatch(r"[\w\0]*:?//[^/]*", written)
    if after_path and _QUERY.search(holes[-1].name):
        written = written[:-1]
        holes = holes[:-1]
    origin = ""
    sure = True
    if host := re.match(r"(?:[\w\0]+:|\0(?=//\0))?//[^/]*", written):
        if re.search(r"[^:/.]\0$", host[0]) and host.end() == len(written):
            return None
        origin = host[0].replace("\0", "{host}")
        written = written[host.end() :]
        holes = holes[host[0].count("\0") :]
    elif written.startswith("\0"):
        if not (holes[0].setting or _BASE.search(holes[0].name)):
            return None
        origin = f"{{{holes[0].name.removesuffix(' base') or 'base'}}}"
        sure = not holes[0].given
        written = written[1:]
        holes = holes[1:]
    elif re.match(r"\w+:|\.\./", written):
        return None
    written = "/" + written.removeprefix("./").lstrip("/")
    if re.search(r"[^\W_]\0(/|$)|\0\0", re.sub(r"/v\0", "/", written)) or not re.search(r"[^/\0]|^/$", written):
        return None
    if written == "/" and origin.startswith("{"):
        return None
    if any(_PATH.search(hole.name) and not hole.name.lower().endswith("id") for hole in holes):
        return None  # it may stand for any number of segments
    names = (hole.name if hole.name.isidentifier() else "param" for hole in holes)
    return origin, re.sub("\0", lambda _: f"{{{next(names)}}}", re.sub("//+", "/", written)), sure
