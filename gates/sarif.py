"""Gate results as SARIF 2.1.0, which code-scanning services and editors read."""

import os
from typing import Any
from urllib.parse import quote

from gates.core.result import Finding, GateResult


def sarif(results: list[GateResult]) -> dict[str, Any]:
    """Each gate is a rule. One that was skipped or crashed is a notification, so it cannot be taken for clean."""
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
        "results": [entry for result in results for entry in _entries(result)],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _entries(result: GateResult) -> list[dict[str, Any]]:
    new = result.findings or [Finding(message=result.details or result.status)] * result.blocks
    level = "error" if result.blocks else "warning"
    return [_entry(result.name, each, level, "new") for each in new] + [
        _entry(result.name, each, "note", "unchanged") for each in result.known
    ]


def _entry(gate: str, finding: Finding, level: str, state: str) -> dict[str, Any]:
    place: dict[str, Any] = {"artifactLocation": {"uri": quote(os.fsencode(finding.path))}}
    place |= {"region": {"startLine": finding.line}} if finding.line else {}
    return {
        "ruleId": gate,
        "level": level,
        "baselineState": state,
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": place}] if finding.path else [],
    }
