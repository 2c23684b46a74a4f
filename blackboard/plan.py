"""A plan as people write it: a nested requirements tree with its contracts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from blackboard.contracts import Contract, ContractStatus, Revision
from blackboard.documents import Document
from blackboard.entity import Name
from blackboard.errors import UsageError, suggestion
from blackboard.requirements import Criterion, Requirement, Status, Tree

_INHERITED = ("assignee", "scope", "keeps_behaviour")


class PlanNode(Document):
    id: Name
    description: str
    status: Status = Status.PENDING
    assignee: str = ""
    acceptance_criteria: list[Criterion] = []
    dependencies: list[str] = []
    scope: list[str] = []
    extended_scope: list[str] = []
    changes_tests: list[str] = []
    keeps_behaviour: bool = False
    children: list["PlanNode"] = []

    def flattened(self, parent: Requirement | None = None) -> Iterator[Requirement]:
        node = Requirement(**self.model_dump(exclude={"children"}))
        if parent:
            node.parent = parent.id
            for name in set(_INHERITED) - self.model_fields_set:
                setattr(node, name, getattr(parent, name))
        if node.status in (Status.IN_PROGRESS, Status.REVIEW):  # no attempt comes with a plan
            node.status = Status.PENDING
        yield node
        for child in self.children:
            yield from child.flattened(node)


class PlanContract(Document):
    id: Name
    name: str = ""
    owner: str
    consumers: list[str] | dict[str, int] = []
    version: int = Field(default=1, ge=1)
    status: ContractStatus = ContractStatus.DRAFT
    interface: dict[str, Any] = Field(default={}, alias="schema")
    changelog: list[Revision] = []

    @field_validator("interface")
    @classmethod
    def _without_empty_sections(cls, interface: dict[str, Any]) -> dict[str, Any]:
        return {section: items for section, items in interface.items() if items is not None}

    def contract(self) -> Contract:
        consumers = self.consumers if isinstance(self.consumers, dict) else dict.fromkeys(self.consumers, self.version)
        return Contract(**self.model_dump() | {"name": self.name or self.id, "consumers": consumers})


class Plan(Document):
    requirements: list[PlanNode] = []
    contracts: list[PlanContract] = []

    @model_validator(mode="wrap")
    @classmethod
    def _from_one_list(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        """Either list may stand in a file of its own."""
        if isinstance(data, list):
            contracts = any(isinstance(item, dict) and {"owner", "schema"} & item.keys() for item in data)
            data = {"contracts" if contracts else "requirements": data}
        return validate(data)

    def nodes(self) -> list[Requirement]:
        return [node for root in self.requirements for node in root.flattened()]


def check_plan(nodes: list[Requirement], contracts: list[Contract], agents: Collection[str]) -> None:
    """Raise UsageError unless these agents can carry the plan out."""
    if not nodes:
        raise UsageError("The plan has no requirements.")
    for entities in (nodes, contracts):
        for id, count in Counter(entity.id for entity in entities).items():
            if count > 1:
                raise UsageError(f"The id {id!r} is used {count} times. Give each its own.")
    Tree(nodes).check()
    named = [(node.id, node.assignee) for node in nodes if node.assignee]
    named += [
        (contract.id, agent) for contract in contracts if not contract.saved for agent in sorted(contract.parties)
    ]
    for id, agent in named:
        if agent not in agents:
            raise UsageError(f"{id} names the unknown or disabled agent {agent!r}. {suggestion(agent, agents)}")
