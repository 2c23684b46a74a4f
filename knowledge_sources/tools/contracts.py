"""Tools for contracts, and the news that a working agent gets of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from blackboard.contracts import Contract, ContractStatus, Revision
from blackboard.errors import suggestion
from blackboard.events import now
from blackboard.run import Attempt
from blackboard.transaction import Reader, Transaction
from gates.contracts.compatibility import breaking_changes
from harness.validator import Refused
from knowledge_sources.prompting import render
from knowledge_sources.work import Work


def revise(tx: Transaction, contract: Contract, interface: dict[str, Any], change: str) -> None:
    """Make `interface` the contract's next version, unless it is the current one."""
    if interface == contract.interface:
        return
    breaking = bool(breaking_changes(contract.interface, interface))
    contract.interface, contract.version, contract.status = interface, contract.version + 1, ContractStatus.DRAFT
    contract.changelog.append(Revision(version=contract.version, change=change, timestamp=now(), breaking=breaking))
    tx.log("CONTRACT_WRITE", contract.id, note=f"version {contract.version}{', breaking' * breaking}: {change}")


@dataclass(frozen=True)
class ContractTools:
    work: Work
    attempt: str

    def tools(self) -> list[Callable[..., str]]:
        """Only those that this agent has a use for."""
        contracts = self.work.board.all(Contract)
        owns = any(contract.owner == self.work.job.source for contract in contracts)
        return [*([self.read_contract] if contracts else []), *([self.write_contract] if owns else [])]

    def read_contract(self, id: str) -> str:
        """Read the current version of a contract."""
        return render("contract", contract=self._shown(_find(self.work.board, id)))

    def write_contract(self, id: str, definition: dict[str, Any], change: str) -> str:
        """Publish a new version of a contract that you own, before you change its interface in the code.
        `definition` is its whole new schema; `change` says what changed."""

        def publish(tx: Transaction) -> int:
            contract, attempt = _find(tx, id), tx.get(Attempt, self.attempt)
            if contract.owner != tx.agent:
                raise Refused(f"Only its owner, {contract.owner}, may write {contract.id}. Build against it as it is.")
            revise(tx, contract, definition, change)
            attempt.uses[contract.id] = contract.version
            attempt.published = [*(other for other in attempt.published if other.id != contract.id), contract]
            return contract.version

        return f"{id} is now at version {self.work.board.write(publish)}."

    def unseen(self) -> list[Contract]:
        """This agent's contracts whose current version it has not been shown. They now count as shown."""
        board = self.work.board
        if not (own := [contract for contract in board.all(Contract) if board.agent in contract.parties]):
            return []
        uses = board.get(Attempt, self.attempt).uses
        return [self._shown(contract) for contract in own if uses.get(contract.id) != contract.version]

    def news(self) -> str:
        return "\n\n".join(render("contract_news", contract=contract) for contract in self.unseen())

    def _shown(self, contract: Contract) -> Contract:
        def note(tx: Transaction) -> None:
            tx.get(Attempt, self.attempt).uses[contract.id] = contract.version
            tx.log("CONTRACT_READ", contract.id, note=f"version {contract.version}")

        self.work.journal.defer(note)
        return contract


def _find(board: Reader, id: str) -> Contract:
    contracts = board.all(Contract)
    for contract in contracts:
        if id in (contract.id, contract.name):
            return contract
    raise Refused(f"There is no contract {id!r}. {suggestion(id, [contract.id for contract in contracts])}")
