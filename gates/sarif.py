"""Gate results as SARIF 2.1.0, which code-scanning services and editors read."""

import os
from collections.abc import Collection
from typing import Any
from urllib.parse import quote

from gates.core.result import Finding, GateResult
from gates.languages.registry import TOOLCHAINS


def sarif(results: list[GateResult], files: Collection[str] = ()) -> dict[str, Any]:
    """The results as a SARIF document, in which each gate is a rule.

    A gate that was skipped or crashed becomes a notification, so that it cannot be taken for clean. Code scanning
    refuses a result with no location, so a finding in none of the tree's `files` is anchored to the nearest manifest.
    """
    notices = [
        {
            "level": "error" if result.status == "error" else "note",
            "message": {"text": f"{result.name}: {result.status}: {result.details}"},
        }
        for result in results
        if result.status in ("skipped", "error")
    ]
    run = {
        "tool": {"driver": {"name": "Maestro", "rules": [{"id": result.name} for result in results]}},
        "invocations": [
            {
                "executionSuccessful": all(result.status != "error" for result in results),
                "toolExecutionNotifications": notices,
            }
        ],
        "results": [entry for result in results for entry in _entries(result, files)],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _entries(result: GateResult, files: Collection[str]) -> list[dict[str, Any]]:
    new = result.findings
    if result.blocks and not new:
        new = [Finding(message=result.details or result.status)]
    level = "error" if result.blocks else "warning"
    entries = [_entry(result.name, _anchored(each, files), level, "new") for each in new]
    return entries + [_entry(result.name, _anchored(each, files), "note", "unchanged") for each in result.known]


def _anchored(finding: Finding, files: Collection[str]) -> Finding:
    if finding.path and (finding.path in files or not files):
        return finding
    place = finding.path or finding.subject.rpartition(" in ")[2]  # a command's subject ends in its folder

    def distance(path: str) -> tuple[bool, bool, int, str]:
        folder, _, name = path.rpartition("/")
        is_manifest = name == "requirements.txt" or any(toolchain.is_manifest(name) for toolchain in TOOLCHAINS)
        is_around = bool(folder) and f"{place}/".startswith(f"{folder}/")
        return not is_manifest, not is_around, -len(folder) if is_around else path.count("/"), path

    return finding.model_copy(update={"path": min(files, key=distance, default="README.md"), "line": 1})


def _entry(gate: str, finding: Finding, level: str, state: str) -> dict[str, Any]:
    place = {"artifactLocation": {"uri": quote(os.fsencode(finding.path))}, "region": {"startLine": finding.line or 1}}
    return {
        "ruleId": gate,
        "level": level,
        "baselineState": state,
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": place}],
    }
