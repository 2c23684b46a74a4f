"""A run's plan as the YAML that `--plan` reads."""

from typing import Any

import yaml

from blackboard.model.contracts import Contract
from blackboard.model.plan import PlanContract, PlanRequirement
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.store.transaction import Reader


def as_yaml(document: object) -> str:
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120)


def plan_text(board: Reader) -> str:
    tree = board.tree()
    contracts = [
        contract.model_dump(mode="json", include=set(PlanContract.model_fields) - {"changelog"}, exclude_defaults=True)
        for contract in board.all(Contract)
    ]
    assumed = ["".join(char if char.isprintable() else " " for char in each) for each in board.run().assumptions]
    document = {"requirements": [_nested(tree, root) for root in tree.children[""]], "contracts": contracts}
    return "".join(f"# Assumed: {each}\n" for each in assumed) + as_yaml(document)


def _nested(tree: RequirementTree, requirement: Requirement) -> dict[str, Any]:
    fields = requirement.model_dump(mode="json", include=set(PlanRequirement.model_fields), exclude_defaults=True)
    if requirement.parent:  # what a child leaves out, it takes from its parent
        cleared = {name for name in ("assignee", "scope", "keeps_behaviour") if getattr(tree[requirement.parent], name)}
        fields |= requirement.model_dump(mode="json", include=cleared)
    children = [_nested(tree, child) for child in tree.children[requirement.id]]
    return fields | ({"children": children} if children else {})
