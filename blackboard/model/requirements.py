"""The requirements tree. A requirement with no children is a task."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

from pydantic import model_serializer, model_validator

from blackboard.documents import Document
from blackboard.errors import UsageError, suggestion
from blackboard.model.entity import Entity, Word, to_json
from blackboard.model.walk_through import Step, title_of_walk


class Status(Word):
    PENDING = "PENDING"
    IN_PROGRESS = "IN_PROGRESS"
    BLOCKED = "BLOCKED"
    REVIEW = "REVIEW"
    DONE = "DONE"
    FAILED = "FAILED"


class Criterion(Document):
    """Prose for the review agent to judge, a command that must exit 0, or steps to take in a browser."""

    text: str = ""
    run: str = ""
    browse: list[Step] = []

    @model_validator(mode="before")
    @classmethod
    def _from_prose(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, [self.text.strip(), self.run.strip(), self.browse])) != 1:
            raise ValueError("a criterion is either a sentence or `run: COMMAND` or `browse:` with a list of steps")
        return self

    @model_serializer
    def _as_written(self) -> str | dict[str, Any]:
        if self.browse:
            return {"browse": [step.as_written() for step in self.browse]}
        return self.text or {"run": self.run}

    @property
    def title(self) -> str:
        """What its evidence is filed under."""
        return self.text or self.run or title_of_walk(self.browse)

    def __str__(self) -> str:
        if self.browse:
            return f"These steps work in a browser: {to_json([step.as_written() for step in self.browse])}"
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
    must_pass: list[str] = []  # tests whose failing on the base is no excuse
    keeps_behaviour: bool = False
    only_tests: bool = False
    by_user: bool | None = None  # recorded when a later round begins; see `Run.is_users`
    merges: bool = False  # it is the task of an update, which merges a new base

    attempts: int = 0
    gate_failures: int = 0  # that went back to its author, since it was last assigned
    feedback: list[str] = []  # why its latest attempt was sent back
    reminded: bool = False  # its author has been told of functions that no test depends on
    landed: bool = False  # some attempt of it has
    kept: str = ""  # an attempt that outlived a rollback, to be gated again
    carries: str = ""  # an attempt that met a merge conflict, whose other files the next one starts with
    yields_to: list[str] = []  # tasks that it clashed with, which must land first

    @property
    def commands(self) -> list[str]:
        return [criterion.run for criterion in self.acceptance_criteria if criterion.run]

    @property
    def walk_throughs(self) -> list[Criterion]:
        return [criterion for criterion in self.acceptance_criteria if criterion.browse]

    @property
    def title(self) -> str:
        first = self.description.strip().partition("\n")[0]
        return first if len(first) <= 72 else first[:69] + "..."


class RequirementTree:
    """A view of a run's requirements, in the order in which they were written."""

    def __init__(self, requirements: Iterable[Requirement]) -> None:
        self.requirements = {requirement.id: requirement for requirement in requirements}
        self.children: dict[str, list[Requirement]] = defaultdict(list)
        for requirement in self.requirements.values():
            self.children[requirement.parent].append(requirement)
        self.tasks = [requirement for requirement in self.requirements.values() if not self.children[requirement.id]]

    def __getitem__(self, id: str) -> Requirement:
        return self.requirements[id]

    def __iter__(self) -> Iterator[Requirement]:
        return iter(self.requirements.values())

    def lineage(self, requirement: Requirement) -> list[Requirement]:
        """The node, then its ancestors."""
        return [requirement, *self.lineage(self[requirement.parent])] if requirement.parent else [requirement]

    def tasks_under(self, requirement: Requirement) -> list[Requirement]:
        return [task for child in self.children[requirement.id] for task in self.tasks_under(child)] or [requirement]

    def prerequisites(self, task: Requirement) -> list[Requirement]:
        """The leaves whose code this one needs, by its own dependencies and those of its ancestors."""
        named = [self[id] for requirement in self.lineage(task) for id in requirement.dependencies]
        return [needed for requirement in named for needed in self.tasks_under(requirement)]

    def unfinished(self) -> list[Requirement]:
        return [task for task in self.tasks if task.status is not Status.DONE]

    def ready(self) -> list[Requirement]:
        return [
            task
            for task in self.tasks
            if task.status is Status.PENDING and all(other.status is Status.DONE for other in self.prerequisites(task))
        ]

    def complete_with(self, task_ids: Iterable[str]) -> list[Requirement]:
        """The nodes, parents too, that are finished once `tasks` are."""
        open_tasks = {task.id for task in self.unfinished()} - set(task_ids)
        still_open = {requirement.id for id in open_tasks for requirement in self.lineage(self[id])}
        return [requirement for requirement in self if requirement.id not in still_open]

    def settle_parents(self) -> None:
        """Give each parent the status that its leaves amount to."""
        for requirement in self:
            if self.children[requirement.id]:
                statuses = {task.status for task in self.tasks_under(requirement)}
                requirement.status = statuses.pop() if len(statuses) == 1 else Status.IN_PROGRESS

    def check(self) -> None:
        """Raise UsageError for a dependency that is unknown or circular."""
        for requirement in self:
            for id in requirement.dependencies:
                if id not in self.requirements:
                    raise UsageError(
                        f"{requirement.id} has the unknown dependency {id!r}. {suggestion(id, self.requirements)}"
                    )
        graph = {task.id: [other.id for other in self.prerequisites(task)] for task in self.tasks}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            raise UsageError(f"The dependencies form a cycle: {' -> '.join(error.args[1])}. Remove one.") from error
