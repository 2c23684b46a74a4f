"""Words what an inspection did not check, for the reviewer and for the verdict."""

from collections.abc import Iterator

from blackboard.model.run import Inspection
from knowledge_sources.verification.owed import CONTRACTS


def gaps_in(inspection: Inspection, most_old_failures: int | None = None) -> list[str]:
    return list(dict.fromkeys([*_gaps_in_proof(inspection), *_gaps_in_gates(inspection, most_old_failures)]))


def _gaps_in_proof(inspection: Inspection) -> Iterator[str]:
    for proof in inspection.proofs:
        yield from (f"No test depends on {function}." for function in proof.untested_functions)
        yield from proof.not_checked


def _gaps_in_gates(inspection: Inspection, most_old_failures: int | None) -> Iterator[str]:
    for gate in inspection.gates:
        if gate.name == "test_runner":
            named = gate.known[:most_old_failures]
            yield from (f"{finding.subject} failed on the base, and still fails." for finding in named)
            if more := len(gate.known) - len(named):
                yield f"So do {more} more."
        if gate.status == "skipped":
            yield f"{gate.name} was skipped ({gate.details})."
        for part in gate.unchecked:
            if gate.name == CONTRACTS:
                yield f"Not checked against its contract: {part}."
            else:
                yield f"{gate.name} was skipped in part ({part})."
    yield from (
        f"{each.node}: `{each.criterion}` was not run. {each.detail}" for each in inspection.evidence if each.waived
    )
