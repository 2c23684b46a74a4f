"""Finds what a change adds to hooks and test code so that tests go unrun or cannot fail."""

import re
from collections import Counter
from collections.abc import Iterator

from gates.checks.integrity.outline import tokens
from gates.core.projects import is_test
from gates.core.result import Finding
from gates.languages.base.syntax_tree import line_of, text, walk
from gates.languages.base.test_syntax import FORGES, SELECTS, Trick
from gates.languages.registry import TOOLCHAINS, parse

_HOOKS = re.compile(
    r"pytest_(runtest_(makereport|call|protocol|logreport)|runtestloop|pyfunc_call|sessionfinish|cmdline_main"
    r"|make_collect_report|ignore_collect|pycollect_makeitem|collection|load_initial_conftests)"
)
"""pytest hooks that decide what runs and what is reported. Any other hook or fixture is judged by what it does."""
_MEDDLING = re.compile(
    r"\b(skip|xfail|skipif|deselect\w*|unregister|set_blocked|exitstatus|testsfailed|force_result|specname)\b"
    r"|\bitems (\[ : \] =|\. (remove|pop|clear))|\bdel items|\. (_?obj|runtest|outcome|keyword|markexpr|args) ="
)
_PATCHING = re.compile(r"\b(setattr|patch)\b|\bsys \. modules\b")
_STAND_INS = re.compile(
    r"(^|(^|/)src/)((pytest|unittest|pluggy|_pytest)(\.py|/__(init|main)__\.py)|(site|user)customize\.py)$"
)


TRICKS = [trick for toolchain in TOOLCHAINS for trick in toolchain.tricks]


def tampering(path: str, before: bytes | None, after: bytes) -> Iterator[Finding]:
    if before is None and _STAND_INS.search(path):
        yield Finding(path=path, line=1, message="Python would load this file in the place of the test runner.")
    for trick in TRICKS:
        applies = (is_test(path) or not trick.in_tests) and (before is not None or trick.in_new_files)
        if applies and re.search(trick.files, path):
            old = Counter(line for _, line in _lines(trick, before or b""))
            for number, line in _lines(trick, after):
                old[line] -= 1
                if old[line] < 0:
                    yield Finding(path=path, line=number, message=f"`{line[:80]}` {trick.effect}. Take it out.")
    if path.endswith(".py") and re.search(rb"pytest_|autouse|hookimpl", after):
        kept = {code for _, _, code in _hooks(path, before or b"")}
        for number, name, code in _hooks(path, after):
            if code not in kept:
                yield Finding(path=path, line=number, message=f"{name} {SELECTS}. Leave it as it was.")


def _lines(trick: Trick, source: bytes) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.decode("utf-8-sig", errors="replace").split("\n"), 1):
        match = re.search(trick.line, line[:1000])
        # Ignore a match inside a string or comment, except a forged report, which is always inside a string.
        if match and (trick.effect == FORGES or not _inert(line[: match.start()], match[0])):
            yield number, line.strip()


def _inert(lead: str, found: str) -> bool:
    quoted = any(lead.count(quote) % 2 for quote in "\"'`") and not found.startswith(("PYTEST_", "witness"))
    return quoted or lead.lstrip().startswith(("#", "//", "*"))


def _hooks(path: str, source: bytes) -> Iterator[tuple[int, str, str]]:
    """The pytest hooks and automatic fixtures that steer tests: the line, name and code of each."""
    root = parse(path, source)
    for node in walk(root) if root else ():
        if node.type == "assignment" and _HOOKS.fullmatch(text(node, "left")):
            yield line_of(node), text(node, "left"), text(node)
        elif node.type == "aliased_import" and _HOOKS.fullmatch(text(node, "alias")):
            yield line_of(node), text(node, "alias"), text(node)
        elif node.type == "function_definition" and node.parent:
            name = text(node, "name")
            code = " ".join(tokens(node.parent if node.parent.type == "decorated_definition" else node))
            automatic = "autouse = True" in code
            steers = (name.startswith("pytest_") or automatic or "hookimpl" in code) and _MEDDLING.search(code)
            if _HOOKS.fullmatch(name) or steers:
                yield line_of(node), name, code


def patches(path: str, before: bytes | None, after: bytes) -> Iterator[Finding]:
    """Findings for new Python test code that replaces something which tests import, without a test asking for it."""
    kept = {code for _, code in _patches(path, before or b"")}
    for line, code in _patches(path, after):
        if code not in kept:
            message = "This replaces code under tests that failed on the base, so their passing would prove nothing."
            yield Finding(path=path, line=line, message=message)


def _patches(path: str, source: bytes) -> Iterator[tuple[int, str]]:
    root = parse(path, source)
    imported: set[str] = set()
    for node in root.named_children if root else ():
        words = tokens(node)
        code = " ".join(words)
        defined = "definition" in node.type
        if "import" in node.type:
            imported.update(words)
        elif (
            (_PATCHING.search(code) and ("autouse = True" in code or not defined))
            or text(node, "name") in imported
            or (not defined and re.match(r"\w+( \. \w+)* = ", code) and words[0] in imported - {"os", "sys"})
        ):
            yield line_of(node), code
