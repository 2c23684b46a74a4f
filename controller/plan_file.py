"""A run's plan as the YAML that `--plan` reads."""

from typing import Any

import yaml

from blackboard.contracts import Contract
from blackboard.plan import PlanContract, PlanNode
from blackboard.requirements import Requirement, Tree
from blackboard.transaction import Reader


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


def _nested(tree: Tree, node: Requirement) -> dict[str, Any]:
    fields = node.model_dump(mode="json", include=set(PlanNode.model_fields), exclude_defaults=True)
    if node.parent:  # what a child leaves out, it takes from its parent
        cleared = {name for name in ("assignee", "scope", "keeps_behaviour") if getattr(tree[node.parent], name)}
        fields |= node.model_dump(mode="json", include=cleared)
    children = [_nested(tree, child) for child in tree.children[node.id]]
    return fields | ({"children": children} if children else {})
