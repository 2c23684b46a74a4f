"""Contracts with their histories."""

from collections import defaultdict
from difflib import unified_diff
from typing import Any

from blackboard.model.contracts import Contract
from blackboard.model.run import Attempt, Epoch
from controller.views.text import as_yaml


def contract_histories(contracts: list[Contract], epochs: list[Epoch], attempts: list[Attempt]) -> list[dict[str, Any]]:
    """Each with its versions, oldest first, and how each differs from the one before."""
    seen = [
        *(each for attempt in attempts for each in attempt.published),
        *(each for epoch in epochs for each in epoch.contracts_before),
        *contracts,
    ]
    # A version that was rolled back shares its number with the one that landed. Only the changelog tells them apart.
    changelogs = {contract.id: contract.changelog for contract in contracts}
    schemas: dict[str, dict[int, str]] = defaultdict(dict)
    for each in seen:
        if each.changelog == changelogs.get(each.id, [])[: len(each.changelog)]:
            schemas[each.id][each.version] = as_yaml(each.interface)
    return [_history(contract, schemas[contract.id]) for contract in contracts]


def _history(contract: Contract, schemas: dict[int, str]) -> dict[str, Any]:
    revisions = {revision.version: revision.model_dump(mode="json") for revision in contract.changelog}
    versions: list[dict[str, Any]] = []
    before = ""
    for number in sorted({*revisions, *(number for number in schemas if number <= contract.version)}):
        schema = schemas.get(number, "")
        lines = unified_diff(before.splitlines(), schema.splitlines(), lineterm="") if before and schema else []
        plain = {"version": number, "change": "", "timestamp": "", "breaking": False}
        versions.append(plain | revisions.get(number, {}) | {"diff": "\n".join(list(lines)[2:])})
        before = schema or before
    return contract.model_dump(mode="json", exclude={"changelog"}) | {
        "yaml": as_yaml(contract.interface),
        "versions": versions,
    }
