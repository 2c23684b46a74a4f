"""The contract registry: interfaces agreed before the code on either side is written."""

from typing import Any, Self

from pydantic import Field

from blackboard.documents import Document
from blackboard.model.entity import Entity, Word
from blackboard.model.events import digest, now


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
    saved: bool = False  # this version came with the repository, so the run does not answer for its old faults

    @property
    def parties(self) -> set[str]:
        return {self.owner, *self.consumers}

    def terms(self, before: "Contract | None") -> dict[str, Any]:
        """As gates take it. `before` is what the base was held to."""
        own = self.model_dump(mode="json", include={"id", "name", "owner", "interface", "version"})
        deprecated = self.status is ContractStatus.DEPRECATED
        return own | {"deprecated": deprecated, "before": before and before.terms(None)}

    def revise(self, interface: dict[str, Any], change: str, breaking: bool) -> None:
        self.interface = interface
        self.version = self.version + 1
        self.saved = False
        self.changelog.append(Revision(version=self.version, change=change, timestamp=now(), breaking=breaking))

    def revision_of(self, version: int) -> Revision | None:
        return next((revision for revision in self.changelog if revision.version == version), None)

    def version_id(self, version: int) -> str:
        """Names this version or an earlier one. Its number cannot, as a rollback frees that for another."""
        revision = self.revision_of(version)
        return f"{self.id}-{version}-{digest(revision.model_dump_json() if revision else '')[:8]}"

    def breaks(self, version: int) -> list[Revision]:
        """The revisions that code written for `version` does not survive."""
        return [revision for revision in self.changelog if revision.version > version and revision.breaking]


class ContractVersion(Entity):
    """A contract as one version had it. It outlives a rollback, so that views can show what each version changed."""

    kind = "contract_version"

    contract: Contract

    @classmethod
    def of(cls, contract: Contract) -> Self:
        return cls(id=contract.version_id(contract.version), contract=contract)


class ChangeRequest(Entity):
    """A consumer's wish, for the owner to grant or turn down. Like a note, it outlives a rollback."""

    kind = "change_request"

    contract: str
    asked_by: str
    change: str
    shown: bool = False  # to the owner
