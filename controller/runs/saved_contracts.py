"""Reads and writes the contracts that are saved in the user's repository."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import field_validator

from blackboard.documents import read_document
from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.plan import Plan, PlanContract
from gates.contracts import REGISTRY
from harness.git.repository import Repository


class CheckedContract(PlanContract):
    @field_validator("interface")
    @classmethod
    def _checkable(cls, interface: dict[str, Any]) -> dict[str, Any]:
        from gates.contracts.schemas.schema import check_schema

        check_schema(interface)
        return interface


class CheckedPlan(Plan):
    contracts: list[CheckedContract] = []  # type: ignore[assignment]


def saved_contracts(file: Path) -> list[Contract]:
    contracts = [each.contract() for each in read_document(file, CheckedPlan).contracts] if file.exists() else []
    ids = [contract.id for contract in contracts]
    if repeated := [id for id in ids if ids.count(id) > 1]:
        raise UsageError(f"{file}: the id {repeated[0]!r} is used more than once. Give each contract its own.")
    return [contract.model_copy(update={"saved": True}) for contract in contracts]


def registry_terms(repository: Repository, base: str | None) -> list[dict[str, Any]]:
    """The work tree's saved contracts as gates take them, each with what the base had."""
    before: dict[str, Contract] = {}
    if base and repository.git.succeeds("cat-file", "-e", f"{base}:{REGISTRY}"):
        with tempfile.NamedTemporaryFile() as copy:
            Path(copy.name).write_bytes(repository.git.raw("cat-file", "blob", f"{base}:{REGISTRY}"))
            try:
                before = {contract.id: contract for contract in saved_contracts(Path(copy.name))}
            except UsageError:  # a change must be able to fix it
                before = {}
    return [contract.terms(before.get(contract.id)) for contract in saved_contracts(repository.root / REGISTRY)]


def save_contracts(repo: Path, contracts: list[Contract]) -> None:
    """Write contracts to the registry, replacing those of the same ids.

    The rest of the file stays, with its comments.
    """
    from ruamel.yaml import YAML

    file = repo / REGISTRY
    yaml = YAML()
    ids = [contract.id for contract in saved_contracts(file)]
    yaml.width = 120
    yaml.preserve_quotes = True
    yaml.representer.ignore_aliases = lambda _: True
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = (yaml.load(file.read_text(encoding="utf-8-sig")) if file.exists() else None) or {}
    if isinstance(document, dict) and not document.get("contracts"):
        document["contracts"] = []
    listed = document if isinstance(document, list) else document["contracts"]
    for contract in contracts:
        place = ids.index(contract.id) if contract.id in ids else len(listed)
        listed[place : place + 1] = [contract.model_dump(mode="json", include=set(PlanContract.model_fields))]
    file.parent.mkdir(exist_ok=True)
    yaml.dump(document, draft := file.with_suffix(".new"))
    draft.replace(file)
