"""Reads the user's plan, and the contracts saved in their repository."""

from pathlib import Path

from blackboard.contracts import Contract
from blackboard.documents import read_document
from blackboard.errors import UsageError
from blackboard.plan import Plan, check_plan
from blackboard.requirements import Requirement
from controller.config import FOLDER
from harness.git.patterns import valid_pattern


def read_plan(file: Path | None, repo: Path, agents: list[str]) -> tuple[list[Requirement], list[Contract]]:
    """The user's tree, if any, and their contracts: the repository's saved ones, overridden by the plan's."""
    saved = repo / FOLDER / "contracts.yaml"
    plan = read_document(file, Plan) if file else Plan()
    planned = {contract.id for contract in plan.contracts}
    older = [
        each for each in (read_document(saved, Plan).contracts if saved.exists() else []) if each.id not in planned
    ]
    nodes, contracts = plan.nodes(), [each.contract() for each in (*older, *plan.contracts)]
    if file:
        try:
            check_plan(nodes, [each.contract() for each in plan.contracts], agents)
            for node in nodes:
                for pattern in (*node.scope, *node.extended_scope, *node.changes_tests):
                    valid_pattern(pattern)
        except (UsageError, ValueError) as error:
            raise UsageError(f"{file}: {error}") from error
    return nodes, contracts
