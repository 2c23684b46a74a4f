"""A plan as the planner submits it: flat and small, so that a weak model can write it under a schema."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import SkipJsonSchema

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract, Revision
from blackboard.model.entity import Name
from blackboard.model.events import now
from blackboard.model.plan import check_plan
from blackboard.model.requirements import Criterion, Requirement, RequirementTree, Status
from blackboard.model.run import Run
from blackboard.model.walk_through import Step
from blackboard.store.transaction import Transaction
from harness.git.patterns import covers
from harness.policy.settings import Pattern, Policy
from knowledge_sources.agent.tools.contracts import revise

ROOT = "R0"

_WalkThroughs = list[Annotated[list[Step], Field(min_length=1)]]


class TaskDraft(BaseModel):
    id: Name = Field(description="Such as T1")
    description: str = Field(min_length=1)
    assignee: str
    scope: list[Pattern] = Field(min_length=1, description="Globs of all that it writes: code, tests, docs, manifests")
    extended_scope: list[Pattern] = Field(default=[], description="Paths that it needs beyond what its agent may write")
    checks: list[str] = Field(default=[], description="Commands, run in the root, that fail now and pass after it")
    criteria: list[str] = Field(default=[], description="What only a reviewer can check")
    walk_throughs: SkipJsonSchema[_WalkThroughs] = []  # `task_draft` shows it where they can be played
    dependencies: list[str] = Field(default=[], description="Ids of tasks whose code it needs")
    changes_tests: list[Pattern] = Field(
        default=[], description="Existing tests that it must alter or remove: file, glob or file::test"
    )
    must_pass: list[Pattern] = Field(default=[], description="Failing tests that it must fix")
    keeps_behaviour: bool = Field(
        default=False, description="No test could tell: a refactor, bump, config, types, logging, speed"
    )
    only_tests: bool = Field(default=False, description="It adds tests and no code")

    def requirement(self, before: Requirement | None, root: str = ROOT) -> Requirement:
        """A revised task keeps its criteria, and its tests that must pass."""
        criteria = [Criterion(run=check) for check in self.checks if check.strip()]
        criteria += [Criterion(browse=steps) for steps in self.walk_throughs]
        criteria += [Criterion(text=text) for text in self.criteria if text.strip()]
        own = self.model_dump(exclude={"checks", "criteria", "walk_throughs"})
        if not before:
            return Requirement(**own, parent=root, acceptance_criteria=criteria)
        added = [criterion for criterion in criteria if criterion not in before.acceptance_criteria]
        own["acceptance_criteria"] = before.acceptance_criteria + added
        for name in ("changes_tests", "must_pass"):
            own[name] = list(dict.fromkeys([*getattr(before, name), *own[name]]))
        for name in ("keeps_behaviour", "only_tests"):
            own[name] = own[name] or getattr(before, name)
        if before.by_user:  # Its checks and exemptions count as the user's own word.
            own = self.model_dump(include={"description", "assignee", "scope", "extended_scope", "dependencies"})
        requirement = before.model_copy(update=own)
        if requirement != before or requirement.status is Status.BLOCKED:
            requirement.status = Status.PENDING
            requirement.kept = ""
        return requirement


def task_draft(agents: list[str], can_browse: bool = False) -> type[TaskDraft]:
    """TaskDraft with this run's agents as the only assignees, so that a schema can hold a model to them."""
    names: Any = Literal[tuple(agents)]
    fields: dict[str, Any] = {"assignee": (names, ...)}
    if can_browse:
        fields["walk_throughs"] = (_WalkThroughs, Field(default=[], description="Each is a list of steps in a browser"))
    return create_model("Task", __base__=TaskDraft, **fields)


class ContractDraft(BaseModel):
    id: Name = Field(description="Such as C1")
    name: str
    owner: str = Field(description="The agent that provides it")
    consumers: list[str] = Field(description="The agents that use it")
    definition: dict[str, Any]

    def contract(self) -> Contract:
        first = Revision(version=1, change="Planned", timestamp=now())
        consumers = dict.fromkeys(self.consumers, 1)
        fields = {"id": self.id, "name": self.name, "owner": self.owner, "schema": self.definition}
        return Contract.model_validate({**fields, "consumers": consumers, "changelog": [first]})


class Draft(BaseModel):
    """A plan, or a revision of one. Tasks and contracts that it leaves out stay as they are."""

    tasks: list[TaskDraft]
    contracts: list[ContractDraft] = []
    assumptions: list[str] = []
    left_out: list[str] = []
    dropped_criteria: list[str] = []  # that an instruction of the user's contradicts

    def amended_by(self, other: "Draft") -> "Draft":
        """This plan, with the other's tasks and contracts in the place of those that have the same ids."""
        return Draft(
            tasks=list({each.id: each for each in (*self.tasks, *other.tasks)}.values()),
            contracts=list({each.id: each for each in (*self.contracts, *other.contracts)}.values()),
            assumptions=list(dict.fromkeys([*self.assumptions, *other.assumptions])),
            left_out=list(dict.fromkeys([*self.left_out, *other.left_out])),
            dropped_criteria=list(dict.fromkeys([*self.dropped_criteria, *other.dropped_criteria])),
        )

    def dropped_from(self, tree: RequirementTree) -> Iterator[tuple[Requirement, str]]:
        """Each requirement that loses a criterion or a test that must pass, with its wording in this plan."""
        for requirement in tree:
            wordings = {*requirement.must_pass, *requirement.commands, *map(str, requirement.acceptance_criteria)}
            yield from ((requirement, wording) for wording in self.dropped_criteria if wording in wordings)

    def check(
        self, run: Run, tree: RequirementTree, contracts: list[Contract], agents: list[str], policy: Policy
    ) -> None:
        """Raise UsageError, worded for the planner."""
        from gates.contracts.schemas.schema import check_schema

        if self.dropped_criteria and not run.instructions:
            raise UsageError("Only a later instruction of the user's can drop a criterion, and there is none.")
        if unknown := set(self.dropped_criteria) - {wording for _, wording in self.dropped_from(tree)}:
            raise UsageError(f"The plan has no criterion {min(unknown)!r}. Give it word for word.")
        root = _root(run, tree)
        for draft in self.tasks:
            if draft.id == root.id:
                raise UsageError(f"{root.id} is the requirement itself. Give the task another id.")
            if draft.id in tree.requirements and tree[draft.id].merges:
                raise UsageError(f"The id {draft.id} is taken. Give the task another.")
            allowed = policy.of(draft.assignee).filesystem.allow
            if not draft.extended_scope and not any(_within(pattern, allowed) for pattern in draft.scope):
                raise UsageError(f"{draft.id}: {draft.assignee} may write only {', '.join(allowed)}.")
        for contract in self.contracts:
            try:
                check_schema(contract.definition)
            except ValueError as error:
                raise UsageError(f"{contract.id}: {error}.") from error
        revised = {draft.id for draft in self.tasks} | {contract.id for contract in self.contracts}
        standing = {root.id: root} | tree.requirements
        requirements = [each for each in standing.values() if each.id not in revised] + self._requirements(tree, root)
        kept = [contract for contract in contracts if contract.id not in revised]
        check_plan(requirements, kept + [draft.contract() for draft in self.contracts], agents)

    def apply(self, tx: Transaction) -> None:
        run = tx.run()
        run.assumptions += [assumption for assumption in self.assumptions if assumption not in run.assumptions]
        self._drop_criteria(tx)
        root = _root(run, tx.tree())
        requirements = self._requirements(tx.tree(), root)
        if any(requirement.parent == root.id for requirement in requirements):
            tx.ensure(root)
        # After a failure, a revision that changes nothing in finished tasks asks for another try at them.
        if run.setback and all(requirement.status is Status.DONE for requirement in [*requirements, *tx.tree().tasks]):
            for requirement in requirements:
                requirement.status = Status.PENDING
                requirement.kept = ""
                requirement.feedback = list(map(str, run.setback[:20]))
        for requirement in requirements:
            tx.put(requirement)
            tx.log("TASK_WRITE", requirement.id, note=f"{requirement.assignee}: {requirement.title}")
        for draft in self.contracts:
            if not tx.find(Contract, draft.id):
                tx.log(
                    "CONTRACT_WRITE", draft.id, note=f"{draft.name}, from {draft.owner} to {', '.join(draft.consumers)}"
                )
            contract = tx.ensure(draft.contract())
            revise(tx, contract, draft.definition, "Revised by the planner")
            contract.name = draft.name
            contract.owner = draft.owner
            contract.consumers = {agent: contract.consumers.get(agent, contract.version) for agent in draft.consumers}

    def _drop_criteria(self, tx: Transaction) -> None:
        """Each is listed among the assumptions, where the reviewer and the report show it."""
        for requirement, wording in self.dropped_from(tx.tree()):
            criteria = requirement.acceptance_criteria
            requirement.acceptance_criteria = [each for each in criteria if wording not in (each.run, str(each))]
            requirement.must_pass = [name for name in requirement.must_pass if name != wording]
            tx.run().assumptions.append(f"A later instruction replaces this criterion of {requirement.id}: {wording}")

    def _requirements(self, tree: RequirementTree, root: Requirement) -> list[Requirement]:
        return [task.requirement(tree.requirements.get(task.id), root.id) for task in self.tasks]


def _root(run: Run, tree: RequirementTree) -> Requirement:
    """The parent of the planner's tasks. A task of the user's own plan may have its usual id."""
    is_taken = any(task.id == ROOT for task in tree.tasks)
    return Requirement(id=f"{ROOT}.1" if is_taken else ROOT, description=run.requirement)


def _within(pattern: str, allowed: list[str]) -> bool:
    """Whether a scope pattern and an allow list plainly share a path."""
    samples = [each.removeprefix("./").replace("*", "x") for each in (pattern, f"{pattern.rstrip('/')}/x")]
    return any(covers(allowed, sample) for sample in samples) or any(covers([pattern], each) for each in allowed)
