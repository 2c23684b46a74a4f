"""The notes on the blackboard that concern one task."""

import re
from dataclasses import dataclass

from blackboard.model.contracts import Contract
from blackboard.model.memory import Memory
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.store.transaction import Reader
from harness.git.patterns import covers
from knowledge_sources.prompting import cut
from knowledge_sources.settings import PLANNER

_SHOWN_CHARACTERS = 800


@dataclass(frozen=True)
class Concerns:
    """A note concerns a task if it names the task, its agent, a contract of theirs or a file in its scope; if it is
    about a task that it builds on; or if the planner or its own agent left it on no task in particular."""

    board: Reader
    agent: str
    names: frozenset[str]
    topics: frozenset[str]
    tasks: frozenset[str]
    scope: list[str]

    @classmethod
    def of(cls, board: Reader, tree: RequirementTree, task: Requirement, agent: str, scope: list[str]) -> "Concerns":
        contracts = [name for each in board.all(Contract) if agent in each.parties for name in (each.id, each.name)]
        topics = [each.id for each in (*tree.lineage(task), *tree.prerequisites(task))]
        names = frozenset([task.id, agent, *contracts])
        return cls(board, agent, names, names.union(topics), frozenset(tree.requirements), scope)

    def notes(self, own: bool = True) -> list[str]:
        return [
            f"{memory.id} on {topic}: {cut(note, _SHOWN_CHARACTERS)}"
            for memory in self.board.all(Memory)
            if own or memory.id != self.agent
            for topic, note in memory.notes.items()
            if self._concerned(memory.id, topic, note)
        ]

    def _concerned(self, author: str, topic: str, note: str) -> bool:
        if topic in self.topics or (author in (self.agent, PLANNER) and topic not in self.tasks):
            return True
        words = re.findall(r"[\w./-]*\w", f"{topic} {note}")
        paths = [word for word in words if re.search(r"\w[./]\w", word)]
        return not self.names.isdisjoint(words) or any(covers(self.scope, path) for path in paths)
