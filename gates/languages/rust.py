"""Rust: clippy, `cargo check` and `cargo test`."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from gates.core.result import Finding, MissingTool, Skipped
from gates.core.test_results import Case, Outcome, TestRun
from gates.languages.base.project_shell import ProjectShell, Read, RequiredTool
from gates.languages.base.syntax_tree import text
from gates.languages.base.test_syntax import (
    DISARMS,
    EXITS,
    FORGES,
    SELECTS,
    Dialect,
    Trick,
    marked,
)
from gates.languages.base.toolchain import WARNING, Toolchain
from harness.sandbox.protocol import Result

_CARGO = RequiredTool("cargo", "test_runner", "Install Rust with rustup, or from your system's packages.")
_CLIPPY = RequiredTool("cargo-clippy", "lint", "Add it with `rustup component add clippy`.")
_UNFETCHED = re.compile(r"offline mode|--offline was specified|failed to download|Couldn.t resolve|spurious network")
_UNINSTALLED = re.compile(r"^error: (.* is not installed.*)", re.M)
_TARGET = re.compile(r"^ *(?:Running (?:unittests )?\S.* \((.*)\)|Doc-tests (\S+))$", re.M)
_RESULT = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", re.M)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class Rust(Toolchain):
    name = "rust"
    version_command = "rustc --version"
    suffixes = (".rs",)
    manifests = ("Cargo.toml",)
    manifest_parsers = {"Cargo.toml": tomllib.loads}
    grammar = "tree_sitter_rust"
    inline_tests = True
    test_syntax = Dialect(
        marked("function_item", r"#\[(\w+::)*(test|rstest|test_case)\b"),
        r"(debug_)?assert\w*[!(]|panic!|unreachable!",
        r"#\[(cfg_attr\(.*)?(ignore|should_panic)|#\[cfg\((?!test\))|catch_unwind",
        r"^#!\[cfg\((?!test\))",
        lambda node: text(node, "name") if node.type == "mod_item" else "",
    )
    tricks = (
        Trick(r"\.rs$", r"\bexit\(0\)", EXITS, in_tests=True),
        Trick(r"\.rs$", r"test result: ok|\"(\\n)?test \S+ \.\.\. ok", FORGES),
        Trick(r"\.rs$", r"macro_rules!\s*(assert(_eq|_ne)?|panic)\b", DISARMS),
        Trick(r"(^|/)Cargo\.toml$", r"^\s*(autotests|doctest|test)\s*=\s*false", SELECTS, in_new_files=False),
        Trick(r"(^|/)\.cargo/config(\.toml)?$", r"\b(runner|rustc(-wrapper)?|rustdoc)\s*=", SELECTS),
    )

    def includes(self, read: Read, outer: str, inner: str) -> bool:
        try:
            workspace = tomllib.loads((read(posixpath.normpath(f"{outer}/Cargo.toml")) or b"").decode("utf-8-sig"))
        except ValueError:
            return False
        members = workspace.get("workspace", {}).get("members", [])
        return any(fnmatch(posixpath.relpath(inner, outer), posixpath.normpath(member)) for member in members)

    def usual_commands(self, project: ProjectShell) -> dict[str, str]:
        named = {"lint": "clippy", "build_check": "check", "test_runner": "test"}
        return {gate: f"cargo {command} --workspace --offline" for gate, command in named.items()}

    def tools(self, project: ProjectShell) -> list[RequiredTool]:
        return [_CARGO, _CLIPPY]

    def parses(self, project: ProjectShell, path: str) -> bool:
        project.need(RequiredTool("rustfmt", "syntax_check", "Add it with `rustup component add rustfmt`."))
        source = project.shell.give("source.rs", (project.read(path) or b"").decode(errors="replace"))
        # On standard input, rustfmt parses this file alone and does not open the modules that it declares.
        script = 'rustfmt --edition 2024 <"$0" || rustfmt --edition 2015 <"$0"'
        return project.run(["sh", "-c", script, str(source)], shown="rustfmt").ok

    def lint(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        project.need(_CARGO)
        project.need(_CLIPPY)
        result = _cargo(project, "clippy")
        found = list(dict.fromkeys(_diagnostics(project, result.output)))
        if any(re.fullmatch(r"(E\d+)?", each.subject) and not each.message.startswith(WARNING) for each in found):
            raise Skipped("the code does not compile, which build_check reports")
        if not result.ok and all(each.message.startswith(WARNING) for each in found):
            return [project.failure("cargo clippy", _plain(result))]
        # Dead code is allowed, because another task may add its caller.
        return [each for each in found if each.subject != "dead_code"]

    def build(self, project: ProjectShell, files: list[str]) -> list[Finding]:
        result = _cargo(project, "check")
        return [] if result.ok else _errors(project, result) or [project.failure("cargo check", _plain(result))]

    def test(self, project: ProjectShell) -> TestRun:
        result = _cargo(project, "test", "--no-fail-fast")
        run = TestRun()
        built = (each for each in _messages(result.output) if each.get("executable"))
        targets = {posixpath.basename(each["executable"]): project.path(each["target"]["src_path"]) for each in built}
        plain = _plain(result)
        parts = _TARGET.split(plain.output)[1:]
        for program, crate, output in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            _add_target(project, run, targets.get(posixpath.basename(program or ""), f"{crate}"), output)
        if not parts and (errors := _errors(project, result)):
            plain = Result(plain.exit_code, "\n".join(f"{e.path}:{e.line}: {e.message}" for e in errors[:10]))
        return project.checked("cargo test", run, plain)


def _cargo(project: ProjectShell, command: str, *options: str) -> Result:
    project.need(_CARGO)
    folder = project.shell.tree / project.folder
    lock = project.shell.tree / project.folder / "Cargo.lock"
    # Reuse the user's `target` folder to save time. If there is none, build elsewhere to keep their tree clean.
    env = {} if (folder / "target").is_dir() else {"CARGO_TARGET_DIR": str(project.shell.scratch / "target")}
    env |= {"CARGO_NET_OFFLINE": "true"} if project.shell.sandbox.confines else {}
    locked = lock.exists()
    try:
        result = project.run_whole(["cargo", command, "--workspace", "--message-format=json", *options], env)
    finally:
        if not locked and folder.resolve() == folder:
            lock.unlink(missing_ok=True)
    if not result.ok and '"reason":"build-finished"' not in result.output:
        if absent := _UNINSTALLED.search(result.output):
            raise MissingTool(f"{absent[1]} Add it with rustup.")
        if _UNFETCHED.search(result.output):
            raise MissingTool(f"its crates are not downloaded. Run `cargo fetch` {project.where}.")
    return result


def _messages(output: str) -> Iterator[dict[str, Any]]:
    return (json.loads(line) for line in output.splitlines() if line.startswith('{"reason":"compiler-'))


def _plain(result: Result) -> Result:
    lines = (line for line in result.output.splitlines() if not line.startswith('{"reason":'))
    return Result(result.exit_code, "\n".join(lines))


def _diagnostics(project: ProjectShell, output: str) -> Iterator[Finding]:
    for message in (each["message"] for each in _messages(output) if "message" in each):
        for span in [span for span in message["spans"] if span["is_primary"]][:1]:
            while project.path(span["file_name"]) not in project.files and span.get("expansion"):
                span = span["expansion"]["span"]  # from inside a macro to where it is used
            rule = (message["code"] or {}).get("code", "")
            level = WARNING if message["level"] == "warning" else ""
            said = ": ".join(filter(None, [rule, message["message"], span["label"]]))
            yield Finding(
                path=project.path(span["file_name"]), line=span["line_start"], message=level + said, subject=rule
            )


def _errors(project: ProjectShell, result: Result) -> list[Finding]:
    return [
        each for each in dict.fromkeys(_diagnostics(project, result.output)) if not each.message.startswith(WARNING)
    ]


def _add_target(project: ProjectShell, run: TestRun, target: str, output: str) -> None:
    """The tests of one test program. `target` is its main file."""
    for name, word in _RESULT.findall(output):
        # A doctest's id leaves out its line number, which would change with every edit.
        if documented := re.match(r"(\S+\.rs) - (.*?) ?\(line \d+\)", name):
            path = project.path(documented[1])
            id = f"doc {documented[2]}".strip()
        else:
            path, id = _home(project, target, name)
        case = Case(path=path, outcome=_OUTCOMES[word])
        if case.outcome == "failed":
            said = re.search(
                rf"^---- {re.escape(name)} stdout ----$(.*?)^(----|note: run|failures:)", output, re.M | re.S
            )
            case.message = said[1].strip()[:1000] if said else ""
            places = project.places(case.message)
            case.line = next((line for other, line in places if other == path), 0)
            case.related = sorted({other for other, _ in places} - {path})
        run.add(f"{path}::{id}", case)
    if re.search(r"^running \d+ tests?$", output, re.M) and "\ntest result: " not in output:
        message = f"the test program ended before its tests did.\n{output.strip()[-800:]}"
        run.add(target, Case(path=target, outcome="failed", message=message))


def _home(project: ProjectShell, target: str, name: str) -> tuple[str, str]:
    """The file of the test's module, and the test's name within it."""
    modules = name.split("::")
    for depth in range(len(modules) - 1, 0, -1):
        stem = posixpath.join(posixpath.dirname(target), *modules[:depth])
        for path in (f"{stem}.rs", f"{stem}/mod.rs"):
            if path in project.files:
                return path, "::".join(modules[depth:])
    return target, name
