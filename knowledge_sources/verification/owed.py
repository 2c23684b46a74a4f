"""Decides whether a failure belongs to a task that has not landed yet. Such a failure is owed, and blocks nothing."""

import re
from dataclasses import dataclass
from functools import cached_property

from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Attempt, Failure
from gates.app.gate import APP
from harness.git.patterns import covers
from harness.policy.settings import Policy
from knowledge_sources.settings import TESTER

CONTRACTS = "contracts"
NEED_OTHERS = ("build_check", "test_runner", "hallucination_guard", CONTRACTS, APP)
"""The gates that can fail only because another task's code is not there yet."""


@dataclass
class Debts:
    tree: RequirementTree
    policy: Policy
    contracts: list[Contract]
    present: list[Attempt]  # the attempts in the tree that is being judged

    @cached_property
    def pending(self) -> list[Requirement]:
        """The tasks still to land: open ones, and finished ones that a contract's new version will reopen."""
        here = {attempt.task for attempt in self.present}
        agents = {attempt.agent for attempt in self.present}
        open_tasks = [task for task in self.tree.unfinished() if task.id not in here]
        behind = {agent for each in self.contracts for agent, version in each.consumers.items() if each.breaks(version)}
        behind -= agents | {task.assignee for task in open_tasks}
        return open_tasks + [task for task in self.tree.tasks if task.assignee in behind and self.present]

    def only_advised(self, attempt: Attempt) -> bool:
        """Whether it cannot be expected to work before the merge."""
        return attempt.agent == TESTER or any(self.share_contract(attempt.agent, task) for task in self.pending)

    def debtor(self, failure: Failure, agent: str = "") -> str:
        """The pending task that it belongs to, if any. `agent` is the side of a contract at fault, if known."""
        if failure.source not in NEED_OTHERS:
            return ""
        if agent:
            own = [] if self.authors(failure) else [task for task in self.pending if task.assignee == agent]
            return max(reversed(own), key=lambda task: self._claim(task, failure.path)).id if own else ""
        if failure.source == CONTRACTS and any(failure.path in each.changed for each in self.authors(failure)):
            return ""
        return next((task.id for task in self.pending if self._belongs_to(task, failure)), "")

    def authors(self, failure: Failure) -> list[Attempt]:
        """The authors of the change that the contracts gate holds to be the cause."""
        return [attempt for attempt in self.present if set(failure.related) & set(attempt.changed)]

    def _belongs_to(self, task: Requirement, failure: Failure) -> bool:
        own = [self.tree[attempt.task] for attempt in self.present]
        named = _named(task, failure)
        named_here = max((_named(other, failure) for other in own), default=0)
        if named != named_here:
            return named > named_here
        if task.assignee == TESTER and not covers(task.changes_tests, failure.path):
            return False  # it may write the test's file, but cannot fix the code that broke the test

        def lead(path: str) -> int:
            return self._claim(task, path) - max((self._claim(other, path) for other in own), default=0)

        if lead(failure.path) > 0 or any(lead(path) > 0 and self._claim(task, path) > 1 for path in failure.related):
            return True
        follows = any(other in own for other in self.tree.prerequisites(task))
        follows = follows or any(self.share_contract(attempt.agent, task) for attempt in self.present)
        untouched = not any(failure.path in attempt.changed for attempt in self.present)
        shared = any(lead(path) == 0 and self._claim(task, path) for path in (failure.path, *failure.related))
        return follows and untouched and shared and lead(failure.path) == 0

    def _claim(self, task: Requirement, path: str) -> int:
        """How closely the task's scope fits the path: 0 for not at all, 1 for the whole repository."""
        scope = self.policy.scope_of(task.assignee, task.scope)
        return max((1 + len(re.sub(r"[*/]", "", each)) for each in scope if path and covers([each], path)), default=0)

    def share_contract(self, agent: str, task: Requirement) -> bool:
        pair = {agent, task.assignee}
        return any(contract.owner in pair and pair <= contract.parties for contract in self.contracts)


def _named(task: Requirement, failure: Failure) -> int:
    """How closely the task's runnable criteria name the failing test: the length of the best match."""
    words = [
        word.removeprefix("./").rstrip("/") for command in task.commands for word in re.split(r"[\s'\"]+", command)
    ]
    subject = failure.subject if failure.subject.startswith(failure.path) else failure.path
    return max((len(word) for word in words if word and re.match(rf"{re.escape(word)}($|[/:\[])", subject)), default=0)
