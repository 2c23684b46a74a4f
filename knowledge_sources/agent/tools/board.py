"""Tools for the requirements tree and for memory."""

from collections.abc import Callable
from dataclasses import dataclass

from blackboard.model.memory import Memory
from blackboard.store.transaction import Transaction
from harness.policy.validator import Refused
from knowledge_sources.prompting import as_yaml
from knowledge_sources.runtime.work import Work

MAX_NOTE_CHARACTERS = 4000


def remember(tx: Transaction, topic: str, note: str) -> None:
    """An agent writes only its own memory."""
    tx.ensure(Memory(id=tx.agent)).notes[topic] = note[:MAX_NOTE_CHARACTERS]
    tx.log("MEMORY_WRITE", topic, note=note)


@dataclass(frozen=True)
class BoardTools:
    work: Work

    def tools(self) -> list[Callable[..., str]]:
        return [self.read_blackboard, self.write_note]

    def read_blackboard(self) -> str:
        """Read the requirements tree and all agents' notes."""
        board = self.work.board
        shown = {"id", "parent", "description", "status", "assignee", "scope", "acceptance_criteria", "dependencies"}
        requirements = [requirement.model_dump(mode="json", include=shown) for requirement in board.tree()]
        self.work.journal.log("TREE_READ")
        return as_yaml(
            {"requirements": requirements, "notes": {memory.id: memory.notes for memory in board.all(Memory)}}
        )

    def write_note(self, topic: str, note: str) -> str:
        """Keep a note for your later attempts and for other agents. It replaces your note on the same topic."""
        if len(note) > MAX_NOTE_CHARACTERS or len(topic) > 100:
            raise Refused(f"A note has at most {MAX_NOTE_CHARACTERS} characters, and its topic 100.")
        self.work.journal.defer(lambda tx: remember(tx, topic, note))
        return "Noted."
