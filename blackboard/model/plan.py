"""A plan as people write it: a nested requirements tree with its contracts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from blackboard.documents import Document
from blackboard.errors import UsageError, suggestion
from blackboard.model.contracts import Contract, ContractStatus, Revision
from blackboard.model.entity import Name
from blackboard.model.requirements import Criterion, Requirement, RequirementTree, Status

_INHERITED = ("assignee", "scope", "keeps_behaviour", "only_tests")


class PlanRequirement(Document):
    id: Name
    description: str
    status: Status = Status.PENDING
    assignee: str = ""
    acceptance_criteria: list[Criterion] = []
    dependencies: list[str] = []
    scope: list[str] = []
    extended_scope: list[str] = []
    changes_tests: list[str] = []
    must_pass: list[str] = []
    keeps_behaviour: bool = False
    only_tests: bool = False
    children: list["PlanRequirement"] = []

    def flattened(self, parent: Requirement | None = None) -> Iterator[Requirement]:
        requirement = Requirement(**self.model_dump(exclude={"children"}))
        if parent:
            requirement.parent = parent.id
            for name in set(_INHERITED) - self.model_fields_set:
                setattr(requirement, name, getattr(parent, name))
        if requirement.status in (Status.IN_PROGRESS, Status.REVIEW):  # no attempt comes with a plan
            requirement.status = Status.PENDING
        yield requirement
        for child in self.children:
            yield from child.flattened(requirement)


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
    requirements: list[PlanRequirement] = []
    contracts: list[PlanContract] = []

    @model_validator(mode="wrap")
    @classmethod
    def _from_one_list(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        """Either list may stand in a file of its own."""
        if isinstance(data, list):
            contracts = any(isinstance(item, dict) and {"owner", "schema"} & item.keys() for item in data)
            data = {"contracts" if contracts else "requirements": data}
        return validate(data)

    def flattened(self) -> list[Requirement]:
        return [requirement for root in self.requirements for requirement in root.flattened()]


def check_plan(requirements: list[Requirement], contracts: list[Contract], agents: Collection[str]) -> None:
    """Raise UsageError unless these agents can carry the plan out."""
    if not requirements:
        raise UsageError("The plan has no requirements.")
    for entities in (requirements, contracts):
        for id, count in Counter(entity.id for entity in entities).items():
            if count > 1:
                raise UsageError(f"The id {id!r} is used {count} times. Give each its own.")
    RequirementTree(requirements).check()
    named = [(requirement.id, requirement.assignee) for requirement in requirements if requirement.assignee]
    named += [
        (contract.id, agent) for contract in contracts if not contract.saved for agent in sorted(contract.parties)
    ]
    for id, agent in named:
        if agent not in agents:
            raise UsageError(f"{id} names the unknown or disabled agent {agent!r}. {suggestion(agent, agents)}")
