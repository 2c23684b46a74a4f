"""Runs ruff, for syntax, lint and security rules."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from gates.core.result import Finding, Stopped, ToolFailed
from gates.languages.base.project_shell import ProjectShell, Read
from harness.environment.host_tools import host_tools

ISOLATED = ("--isolated", "--target-version", "py314")  # ignore the project's settings, and accept the newest syntax


def lent(program: str) -> str:
    """The path of Maestro's own ruff or ty, whose options and output are known."""
    return str(host_tools().default_python / "bin" / program)


def ruff(project: ProjectShell, files: list[str], program: str, *options: str) -> list[Finding]:
    report = project.shell.scratch / "ruff.json"
    found = []
    for batch in project.batches(files):
        command = [program, "check", "--no-cache", "--no-fix", "--output-file", str(report), *options, *batch]
        result = project.run([*command, "--output-format", "json"])
        if result.exit_code > 1 and "'--output-format'" in result.output:  # the option was --format before 0.0.291
            result = project.run([*command, "--format", "json"])
        written = project.shell.collect(report)
        if result.exit_code > 1 or not (written or result.ok):
            raise ToolFailed(project.failure("ruff", result).message)
        found += [_finding(project.path(item["filename"]), item) for item in json.loads(written or b"[]")]
    return found


def syntax_errors(files: list[str], read: Read, timeout: float) -> list[Finding]:
    """The syntax errors that ruff finds in these files.

    They are copied to a temporary folder. ruff runs none of them, so it needs no checkout and no sandbox.
    """
    if not files:
        return []
    with tempfile.TemporaryDirectory(prefix="maestro-") as folder:
        for number, path in enumerate(files):
            Path(folder, f"{number}{Path(path).suffix}").write_bytes(read(path) or b"")
        options = [*ISOLATED, "--no-cache", "--no-respect-gitignore", "--select", "E9", "--output-format", "json"]
        try:
            ran = subprocess.run(
                [lent("ruff"), "check", *options, folder], capture_output=True, timeout=timeout, env={}
            )
        except subprocess.TimeoutExpired as error:
            raise Stopped(
                f"`ruff check` timed out after {timeout:.3g} s (see qa_gates.timeouts.syntax_check)."
            ) from error
    if ran.returncode not in (0, 1):
        raise RuntimeError(f"ruff failed: {ran.stderr.decode(errors='replace')}")
    items = [item for item in json.loads(ran.stdout) if item["code"] == "invalid-syntax"]
    return [_finding(files[int(Path(item["filename"]).stem)], item) for item in items]


def _finding(path: str, item: dict[str, Any]) -> Finding:
    rule = item["code"] or item.get("name") or "invalid-syntax"
    return Finding(path=path, line=item["location"]["row"], message=f"{rule}: {item['message']}", subject=rule)
