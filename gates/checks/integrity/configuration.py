"""Finds changes to the test runner's configuration that can leave tests unrun, or unable to fail."""

import configparser
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch

from gates.core.checkout import Checkout
from gates.core.projects import is_test
from gates.core.result import Finding
from gates.languages.node.runners import cannot_fail, runner_of
from gates.languages.node.toolchain import manifest, scripts

_PYTEST_FILES = ("pyproject.toml", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")
_PYTEST_SELECTING = re.compile(
    r"-[kmpoc].*|--(deselect|ignore|co$|collect-?only|lf|last-failed|sw|stepwise|setup-(only|plan)|fixtures|markers"
    r"|noconftest|confcutdir|override-ini|config-file|assert|junit-?xml|version|help).*|.*(\.py|::.*)"
)
_PYTEST_PATTERNS = {
    "python_files": ["test_*.py", "*_test.py"],
    "python_classes": ["Test"],
    "python_functions": ["test"],
}
_HARMLESS_WORD = re.compile(r"--(coverage|verbose|silent|colors?|ci|run|runInBand|experimental-[\w-]+)(=\S+)?|run")
_RUNNER_KEYS = re.compile(
    r"test(?!Environment|Timeout)|[iI]gnore|exclude|grep|runner|spec|files|roots|Mapper|require|setup"
)


def reconfigured(path: str, base: Checkout, head: Checkout) -> Iterator[Finding]:
    name = posixpath.basename(path)
    folder = posixpath.dirname(path) or "."
    if name in _PYTEST_FILES:
        changes = _pytest(path, folder, base, head)
    elif name == "package.json" and path in head.file_set:
        changes = _npm(folder, base, head)
    else:
        return
    lines = (head.read(path) or b"").decode(errors="replace").split("\n")
    for key, effect in changes:
        line = next(
            (number for number, each in enumerate(lines, 1) if re.search(rf'(^|"){re.escape(key)}"?\s*[=:]', each)), 0
        )
        yield Finding(path=path, line=line, message=f"`{key}` {effect}. Leave it as it was.")


def _pytest(path: str, folder: str, base: Checkout, head: Checkout) -> Iterator[tuple[str, str]]:
    new = _pytest_options(path, head.read(path))
    inside = (
        posixpath.relpath(file, folder) for file in base.files if re.search(r"(^|/)test_[^/]*\.py$|_test\.py$", file)
    )
    tests = [file for file in inside if is_test(file) and not file.startswith("../")] if new else []
    if not tests:
        return
    old: dict[str, list[str]] = {}  # read all of pytest's config files, as a setting may move between them
    for sibling in (posixpath.normpath(f"{folder}/{name}") for name in _PYTEST_FILES):
        old |= _pytest_options(sibling, base.read(sibling))
    added = _arguments(new.get("addopts", []))
    before = _arguments(old.get("addopts", []))
    for argument in added:
        if argument not in before and _PYTEST_SELECTING.fullmatch(argument) and argument != "-p no:cacheprovider":
            yield "addopts", f"now has `{argument}`, which can keep tests from running or failing"
    for key, default in _PYTEST_PATTERNS.items():
        was = old.get(key, default)
        now = new.get(key, default)
        if key == "python_files":
            narrowed = _named(tests, was) - _named(tests, now)
        else:
            narrowed = {each.rstrip("*_") for each in was} - {each.rstrip("*_") for each in now}
        if key in new and narrowed:
            yield key, f"no longer matches {min(narrowed)}"
    if "testpaths" in new and (lost := _under(tests, old.get("testpaths", ["."])) - _under(tests, new["testpaths"])):
        yield "testpaths", f"leaves out {min(lost)}"
    skipped = set(new.get("norecursedirs", [])) - set(old.get("norecursedirs", []))
    if lost := _under(tests, [*skipped, *(f"*/{each}" for each in skipped)]):
        yield "norecursedirs", f"leaves out {min(lost)}"


def _named(files: list[str], patterns: list[str]) -> set[str]:
    return {file for file in files if any(fnmatch(f"/{file}", f"*/{pattern}") for pattern in patterns)}


def _under(files: list[str], places: list[str]) -> set[str]:
    patterns = [
        each for place in map(posixpath.normpath, places) for each in (place, "*" if place == "." else f"{place}/*")
    ]
    return {file for file in files if any(fnmatch(file, pattern) for pattern in patterns)}


def _arguments(words: list[str]) -> list[str]:
    """Each option together with its value."""
    return [each.strip() for each in re.split(r" (?=-)", " ".join(words)) if each]


def _pytest_options(path: str, source: bytes | None) -> dict[str, list[str]]:
    """A config file's pytest options that choose tests. Empty if it does not parse, as pytest then fails anyway."""
    content = (source or b"").decode("utf-8-sig", errors="replace")
    try:
        if path.endswith(".toml"):
            document = tomllib.loads(content)
            section = document.get("tool", {}).get("pytest") or document.get("pytest", {})
            section = section.get("ini_options", section)
        else:
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(content)
            section = next((dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser), {})
        keys = ("addopts", "testpaths", "norecursedirs", *_PYTEST_PATTERNS)
        found = {key: section[key] for key in keys if key in section}
        return {key: value if isinstance(value, list) else shlex.split(value) for key, value in found.items()}
    except (ValueError, configparser.Error):
        return {}


def _npm(folder: str, base: Checkout, head: Checkout) -> Iterator[tuple[str, str]]:
    old = scripts(base.read, folder)
    new = scripts(head.read, folder)
    had_tests = "no test specified" not in old.get("test", "no test specified") and not cannot_fail(old["test"])
    if not had_tests:
        if new.get("test") != old.get("test") and cannot_fail(new.get("test", "")):
            yield "test", "is a script that cannot fail"
        return
    called = [name for name in re.findall(r"\brun ([\w:-]+)", old["test"]) if "test" in name]
    for name in ("test", *called):
        before = old.get(name, "").split()
        after = new.get(name, "").split()
        extras = [word for word in after if word not in before]
        kept = [word for word in after if word in before] == before
        # A change of paths is allowed if the runner reports each test, as comparing the runs then shows any lost.
        itemised = runner_of(old["test"], old) and runner_of(old["test"], old) is runner_of(new.get("test", ""), new)
        paths = itemised and all(
            re.fullmatch(r"[\"']?[\w./*][\w./*{},-]*[/*.][\w./*{},-]*[\"']?", word) for word in extras
        )
        if not (kept and all(map(_HARMLESS_WORD.fullmatch, extras))) and not (
            paths and extras and after[0] == before[0]
        ):
            yield name, f"was `{' '.join(before)}`, and a change to it can keep tests from running or failing"
    for runner in ("jest", "mocha", "ava"):
        was, now = (manifest(tree.read, folder).get(runner) or {} for tree in (base, head))
        for key in now if isinstance(now, dict) and isinstance(was, dict) else ():
            if now[key] != was.get(key) and _RUNNER_KEYS.search(key):
                yield key, "changes which tests run, or how they are judged"
