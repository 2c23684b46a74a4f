"""The requirements tree. Its leaves are the tasks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

from pydantic import model_serializer, model_validator

from blackboard.documents import Document
from blackboard.entity import Entity, Word
from blackboard.errors import UsageError, suggestion


class Status(Word):
    PENDING = "PENDING"
    IN_PROGRESS = "IN_PROGRESS"
    BLOCKED = "BLOCKED"
    REVIEW = "REVIEW"
    DONE = "DONE"
    FAILED = "FAILED"


class Criterion(Document):
    """Prose for the review agent to judge, or a command that must exit 0."""

    text: str = ""
    run: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_prose(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.text.strip()) == bool(self.run.strip()):
            raise ValueError("a criterion is either a sentence or `run: COMMAND`")
        return self

    @model_serializer
    def _as_written(self) -> str | dict[str, str]:
        return self.text or {"run": self.run}

    def __str__(self) -> str:
        return self.text or f"`{self.run}` exits 0"


class Requirement(Entity):
    kind = "req"

    description: str
    parent: str = ""
    status: Status = Status.PENDING
    assignee: str = ""
    acceptance_criteria: list[Criterion] = []
    dependencies: list[str] = []
    scope: list[str] = []
    extended_scope: list[str] = []
    changes_tests: list[str] = []
    keeps_behaviour: bool = False

    attempts: int = 0
    gate_failures: int = 0  # that went back to its author, since it was last assigned
    feedback: list[str] = []  # why its latest attempt was sent back
    kept: str = ""  # an attempt that outlived a rollback, to be gated again
    carries: str = ""  # an attempt that met a merge conflict, whose other files the next one starts with
    yields_to: list[str] = []  # tasks that it clashed with, which must land first

    @property
    def commands(self) -> list[str]:
        return [criterion.run for criterion in self.acceptance_criteria if criterion.run]

    @property
    def title(self) -> str:
        first = self.description.strip().partition("\n")[0]
        return first if len(first) <= 72 else first[:69] + "..."


class Tree:
    """A view of a run's requirements, in the order in which they were written."""

    def __init__(self, nodes: Iterable[Requirement]) -> None:
        self.nodes = {node.id: node for node in nodes}
        self.children: dict[str, list[Requirement]] = defaultdict(list)
        for node in self.nodes.values():
            self.children[node.parent].append(node)
        self.leaves = [node for node in self.nodes.values() if not self.children[node.id]]

    def __getitem__(self, id: str) -> Requirement:
        return self.nodes[id]

    def __iter__(self) -> Iterator[Requirement]:
        return iter(self.nodes.values())

    def lineage(self, node: Requirement) -> list[Requirement]:
        """The node, then its ancestors."""
        return [node, *self.lineage(self[node.parent])] if node.parent else [node]

    def leaves_under(self, node: Requirement) -> list[Requirement]:
        return [leaf for child in self.children[node.id] for leaf in self.leaves_under(child)] or [node]

    def prerequisites(self, leaf: Requirement) -> list[Requirement]:
        """The leaves whose code this one needs, by its own dependencies and those of its ancestors."""
        named = [self[id] for node in self.lineage(leaf) for id in node.dependencies]
        return [needed for node in named for needed in self.leaves_under(node)]

    def unfinished(self) -> list[Requirement]:
        return [leaf for leaf in self.leaves if leaf.status is not Status.DONE]

    def ready(self) -> list[Requirement]:
        return [
            leaf
            for leaf in self.leaves
            if leaf.status is Status.PENDING and all(other.status is Status.DONE for other in self.prerequisites(leaf))
        ]

    def complete_with(self, tasks: Iterable[str]) -> list[Requirement]:
        """The nodes, parents too, that are finished once `tasks` are."""
        open_leaves = {leaf.id for leaf in self.unfinished()} - set(tasks)
        still_open = {node.id for id in open_leaves for node in self.lineage(self[id])}
        return [node for node in self if node.id not in still_open]

    def settle_parents(self) -> None:
        """Give each parent the status that its leaves amount to."""
        for node in self:
            if self.children[node.id]:
                statuses = {leaf.status for leaf in self.leaves_under(node)}
                node.status = statuses.pop() if len(statuses) == 1 else Status.IN_PROGRESS

    def check(self) -> None:
        """Raise UsageError for a dependency that is unknown or circular."""
        for node in self:
            for id in node.dependencies:
                if id not in self.nodes:
                    raise UsageError(f"{node.id} has the unknown dependency {id!r}. {suggestion(id, self.nodes)}")
        graph = {leaf.id: [other.id for other in self.prerequisites(leaf)] for leaf in self.leaves}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            raise UsageError(f"The dependencies form a cycle: {' -> '.join(error.args[1])}. Remove one.") from error
