"""Finds the credentials in one file. One pass of an RE2 set says which patterns need a closer look."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import re2

from gates.checks.secrets.entropy import counts, exceeds, looks_generated, suffix_of, threshold_of
from gates.checks.secrets.file_kinds import notebook_cells, says_it_is_generated
from gates.checks.secrets.rules import ASSIGNED, FORMATS, PRIVATE_KEY, RANDOM, SUSPECTS, URL_PASSWORD
from gates.core.projects import is_test

_RULES = list({**FORMATS, **SUSPECTS}.items())
_NAMED_THRESHOLD = 4.0  # a name such as `api_key` is evidence in itself
_LONGEST_RANDOM = 128  # a longer random string is taken for encoded data
_FULL_OF_HASHES = re.compile(
    r"([.-]lock(\.\w+)?|shrinkwrap\.json|\.(sum|svg|map|snap|ipynb|resolved)|\.min\.\w+|RECORD)$"
)
_PLACEHOLDER = re.compile(
    rb"(?i)example|sample|placeholder|change_?me|redacted|dummy|your[_-]|[_-]here|x{6}|0{10}|\*{3}"
)
_REFERENCE = re.compile(rb"^[$%<{\[(#@:]|\$\{|\{\{|%\(|%s|^https?:|^[./~]+\w+/|\\[ux]")
_PATTERN = re.compile(rb"<\w+>|\{\w*,?\d*\}|\[[^]]*(a-z|A-Z|0-9)|^\\b|\\[wds][*+]")  # a template, or a regex
_PUBLIC = re.compile(
    rb"(?i)sha-?\d|md5|hash|digest|checksum|integrity|commit|fingerprint|nonce|salt|etag|uuid|public|(\b|_)id\b"
)
_UUID = re.compile(rb"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The endings of two well-known examples from documentation: Stripe's test key and the sample JSON web token.
_DOCUMENTED = (b"T1zdp7dc", b"V_adQssw5c")
_STOCK_PASSWORD = re.compile(
    rb"(?i)(my|the|db|top|super)?[_-]?(pass|pw|secret|user|test|admin|root|guest|token)[a-z_]*\d{0,4}"
)


@dataclass(frozen=True)
class Secret:
    kind: str
    line: int
    value: bytes


def scan(path: str, content: bytes, thresholds: Mapping[str, float] = {}, generated: bool = False) -> list[Secret]:
    """The secrets in one file. In a generated file, which is full of encoded data, only known formats count."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):  # as PowerShell writes files
        content = content.decode("utf-16", errors="replace").encode()
    is_data = b"\0" in content[:8000] or bool(_FULL_OF_HASHES.search(path))
    found = _scan(path, content, thresholds, generated or is_data or says_it_is_generated(path, content))
    if path.endswith(".ipynb") and not generated:
        in_cells = (each for cell in notebook_cells(content) for each in _scan(f"{path}.py", cell, thresholds, False))
        values = {each.value for each in found}
        found += [replace(each, line=_line_of(each.value, content)) for each in in_cells if each.value not in values]
    return sorted(found, key=lambda secret: secret.line)


def _line_of(value: bytes, content: bytes) -> int:
    return content.count(b"\n", 0, max(content.find(value[:20]), 0)) + 1


def _scan(path: str, content: bytes, thresholds: Mapping[str, float], formats_only: bool) -> list[Secret]:
    if path.endswith(".json"):  # code inside a JSON string, as in a package's scripts
        content = content.replace(b'\\"', b'"')
    every, patterns = _compiled()
    found: list[Secret] = []
    taken: set[int] = set()  # the lines that a more exact rule has judged
    for index in sorted(every.Match(content) or ()):
        kind = _RULES[index][0]
        line = 1
        counted = 0
        if formats_only and kind in SUSPECTS:
            continue
        lines: set[int] = set()
        for start, value, before in _matches(patterns[index], content):
            line = line + content.count(b"\n", counted, start)
            counted = start
            if kind in SUSPECTS and line in taken:
                continue
            if _is_secret(kind, value, before, path, thresholds):
                found.append(
                    Secret(kind, line, re.sub(rb"""[\s"',]|\\[rn]""", b"", value) if kind == PRIVATE_KEY else value)
                )
            elif kind in SUSPECTS:
                continue
            lines.update(range(line, line + value.count(b"\n") + 1))
        taken |= lines
    return found


@cache
def _compiled() -> tuple[Any, list[Any]]:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # so that a byte that is not UTF-8 hides nothing
    options.max_mem = 64 * 2**20
    every = re2.Set.SearchSet(options)
    for _, pattern in _RULES:
        every.Add(pattern.encode())
    every.Compile()
    return every, [re2.compile(pattern.encode(), options) for _, pattern in _RULES]


def _matches(pattern: Any, content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each value's offset, the value, and what leads up to it on its line."""
    for match in pattern.finditer(content):
        start, end = match.span(pattern.groups)
        yield start, content[start:end], content[max(0, start - 60) : start].rpartition(b"\n")[2]


def _is_secret(kind: str, value: bytes, before: bytes, path: str, thresholds: Mapping[str, float]) -> bool:
    if kind == PRIVATE_KEY:
        return len(value) >= 40 and not counts(value)
    if _PLACEHOLDER.search(value) or value.endswith(_DOCUMENTED):
        return False
    if kind == URL_PASSWORD:
        return _is_password(value, path)
    if before.endswith(b"Basic "):
        return _is_password(_decoded(value).partition(b":")[2], path)
    if kind in FORMATS:
        return True
    if kind == RANDOM:
        if is_test(path):  # tests are full of expected digests and signatures, which look just as random
            return False
        plain = len(value) <= _LONGEST_RANDOM and _classes(value) >= 3 and re.search(rb"[g-z]", value)
        generated = plain and looks_generated(value) and exceeds(value, threshold_of(path, thresholds))
        return bool(generated) and not _PUBLIC.search(before + value[:7]) and not _encodes_text(value)
    if kind == ASSIGNED and not _is_literal(value, before):
        return False
    if len(value) >= 16 and looks_generated(value) and not _encodes_text(value):
        return exceeds(value, thresholds.get(suffix_of(path), _NAMED_THRESHOLD))
    # What is left may be a password that a person chose. Those are ignored in tests, which are full of them.
    named = re.search(rb"(?i)passw|pwd|_pass\b", before[-24:]) and before.endswith((b'"', b"'"))
    return bool(named) and _classes(value) >= 3 and not is_test(path) and not _STOCK_PASSWORD.fullmatch(value)


def _is_password(value: bytes, path: str) -> bool:
    """Whether a value in the password's place, in a URL or a Basic header, looks like a real password."""
    chosen = not _STOCK_PASSWORD.fullmatch(value) and not value.isalpha() and len(value) >= 6 and not is_test(path)
    return not _REFERENCE.search(value) and (chosen or (len(value) >= 12 and looks_generated(value)))


def _is_literal(value: bytes, before: bytes) -> bool:
    """Whether an assigned value is a literal, rather than code, a variable reference, an id or a password's hash."""
    hashed = re.match(rb"\w+\$[\w$=,]*\$|\w+\$\w", value[:24]) and value.count(b"$") > 1
    if hashed or any(pattern.search(value) for pattern in (_REFERENCE, _PATTERN, _UUID)):
        return False
    return before.endswith((b'"', b"'", b"`")) or not re.search(rb"[(\[{;,]|^\w+\.[A-Za-z_]{3}", value)


def _classes(value: bytes) -> int:
    """How many of these the value contains: small letters, capitals and digits."""
    return sum(bool(re.search(each, value)) for each in (rb"[a-z]", rb"[A-Z]", rb"[0-9]"))


def _decoded(value: bytes) -> bytes:
    bare = re.sub(rb"[^\w+/-]", b"", value)
    return b64decode(bare[: -1 if len(bare) % 4 == 1 else None] + b"==", altchars=b"-_")


def _encodes_text(value: bytes) -> bool:
    decoded = _decoded(value)
    return sum(32 <= byte < 127 for byte in decoded) > 0.9 * len(decoded)
