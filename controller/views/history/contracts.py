"""Contracts with their histories, including the versions that were rolled back."""

from difflib import unified_diff
from typing import Any

from blackboard.model.contracts import Contract, ContractVersion, Revision
from blackboard.model.run import Attempt, Epoch
from blackboard.store.reader import Reader
from controller.views.text.formatting import as_yaml

Json = dict[str, Any]


def contract_histories(board: Reader, epochs: list[Epoch], attempts: list[Attempt]) -> list[Json]:
    """Each contract with its versions, oldest first, and how each differs from the one that it was made from."""
    standing = board.all(Contract)
    copies = [
        *(each for epoch in epochs for each in epoch.contracts_before),
        *(each for attempt in attempts for each in attempt.published),
        *(each.contract for each in board.all(ContractVersion)),
        *standing,
    ]
    recorded = {copy.version_id(copy.version): copy for copy in copies}
    histories = [_history(contract, recorded, stands=True) for contract in standing]
    gone = {copy.id: copy for copy in recorded.values() if all(copy.id != each.id for each in standing)}
    return histories + [_history(contract, recorded, stands=False) for contract in gone.values()]


def remarks(version: Json) -> str:
    """What to say in brackets after a version's number, if anything."""
    words = []
    if version["breaking"]:
        words.append("breaking")
    if version["rolled_back"]:
        words.append("rolled back")
    if 0 < version["since"] < version["version"] - 1:
        words.append(f"compared with version {version['since']}")
    return f" ({', '.join(words)})" if words else ""


def _history(contract: Contract, recorded: dict[str, Contract], stands: bool) -> Json:
    """One contract's versions. `recorded` has every version of every contract whose schema is known."""
    lineages = [each for each in recorded.values() if each.id == contract.id]
    kept = {contract.version_id(number) for number in range(1, contract.version + 1) if stands}
    versions = {}
    for lineage in lineages:
        for number in {lineage.version, *(revision.version for revision in lineage.changelog)}:
            id = lineage.version_id(number)
            versions[id] = _version(lineage, number, recorded) | {"id": id, "rolled_back": id not in kept}
    history = contract.model_dump(mode="json", exclude={"changelog"})
    history["yaml"] = as_yaml(contract.interface)
    history["versions"] = sorted(versions.values(), key=lambda each: (each["version"], each["timestamp"]))
    if not stands:
        history["status"] = "ROLLED_BACK"
    return history


def _version(lineage: Contract, number: int, recorded: dict[str, Contract]) -> Json:
    """Describe one version.

    `since` is the version that the diff starts from. An earlier release did not record each one's schema.
    """
    revision = lineage.revision_of(number) or Revision(version=number)
    own = recorded.get(lineage.version_id(number))
    earlier = (recorded.get(lineage.version_id(each)) for each in reversed(range(1, number)))
    before = next(filter(None, earlier), None)
    version = revision.model_dump(mode="json") | {"diff": "", "since": 0}
    if own and (before or number == 1):
        old = as_yaml(before.interface).splitlines() if before else []
        lines = list(unified_diff(old, as_yaml(own.interface).splitlines(), lineterm=""))
        version |= {"diff": "\n".join(lines[2:]), "since": before.version if before else 0}
    return version
