"""The contract registry: interfaces agreed before the code on either side is written."""

from typing import Any

from pydantic import Field

from blackboard.documents import Document
from blackboard.entity import Entity, Word


class ContractStatus(Word):
    DRAFT = "DRAFT"
    STABLE = "STABLE"
    DEPRECATED = "DEPRECATED"
    BROKEN = "BROKEN"


class Revision(Document):
    """One line of a contract's changelog."""

    version: int
    change: str = ""
    timestamp: str = ""
    breaking: bool = False


class Contract(Entity):
    kind = "contract"

    name: str
    owner: str
    consumers: dict[str, int] = {}  # each agent, with the version that its committed code uses
    interface: dict[str, Any] = Field(default={}, alias="schema")
    version: int = 1
    status: ContractStatus = ContractStatus.DRAFT
    changelog: list[Revision] = []

    @property
    def parties(self) -> set[str]:
        return {self.owner, *self.consumers}

    def breaks(self, version: int) -> list[Revision]:
        """The revisions that code written for `version` does not survive."""
        return [revision for revision in self.changelog if revision.version > version and revision.breaking]
