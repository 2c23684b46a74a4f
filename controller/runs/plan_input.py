"""Reads the user's plan."""

from collections.abc import Sequence
from pathlib import Path

from blackboard.documents import read_document
from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.plan import check_plan
from blackboard.model.requirements import Requirement
from controller.runs.saved_contracts import CheckedPlan, saved_contracts
from gates.contracts import REGISTRY
from harness.git.patterns import valid_pattern


def read_plan(file: Path | None, repo: Path, agents: list[str]) -> tuple[list[Requirement], list[Contract]]:
    """The user's tree, if any, and their contracts: the repository's saved ones, overridden by the plan's."""
    requirements, planned = read_plan_file(file, agents) if file else ([], [])
    ids = {contract.id for contract in planned}
    return requirements, [each for each in saved_contracts(repo / REGISTRY) if each.id not in ids] + planned


def read_plan_file(
    file: Path, agents: list[str], earlier: Sequence[Requirement] = ()
) -> tuple[list[Requirement], list[Contract]]:
    """Read a plan's tasks and contracts.

    Its tasks may depend on the `earlier` ones of a run that is being continued.
    """
    plan = read_document(file, CheckedPlan)
    requirements = plan.flattened()
    contracts = [each.contract() for each in plan.contracts]
    ids = {requirement.id for requirement in requirements}
    kept = [each for each in earlier if each.id not in ids] if requirements else []
    try:
        check_plan([*kept, *requirements], contracts, agents)
        for requirement in requirements:
            for pattern in (*requirement.scope, *requirement.extended_scope, *requirement.changes_tests):
                valid_pattern(pattern)
    except (UsageError, ValueError) as error:
        raise UsageError(f"{file}: {error}") from error
    return requirements, contracts
