"""Tools for contracts, and the news that a working agent gets of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from blackboard.errors import suggestion
from blackboard.model.contracts import ChangeRequest, Contract, ContractStatus, ContractVersion, Revision
from blackboard.model.entity import Name
from blackboard.model.events import digest, now
from blackboard.model.run import Attempt, Epoch
from blackboard.store.transaction import Reader, Transaction
from harness.policy.validator import Refused
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work


def revise(tx: Transaction, contract: Contract, interface: dict[str, Any], change: str) -> None:
    """Make `interface` the contract's next version, unless it is the current one."""
    from gates.contracts.schemas.compatibility import breaking_changes

    if interface == contract.interface:
        return
    broken = breaking_changes(contract.interface, interface)
    if broken:
        change += f" (breaking: {'; '.join(broken[:10])})"
    tx.ensure(ContractVersion.of(contract))
    contract.revise(interface, change, bool(broken))
    tx.ensure(ContractVersion.of(contract))
    if contract.status is not ContractStatus.DEPRECATED:
        contract.status = ContractStatus.DRAFT
    tx.log("CONTRACT_WRITE", contract.id, note=f"version {contract.version}: {contract.changelog[-1].change}")


@dataclass(frozen=True)
class ContractTools:
    work: Work
    attempt: str

    def tools(self) -> list[Callable[..., str]]:
        """The contract tools that this agent has a use for."""
        agent = self.work.job.source
        contracts = self.work.board.all(Contract)
        owns = any(agent == c.owner for c in contracts)
        uses = any(agent in c.consumers for c in contracts)
        in_team = any(task.assignee != agent for task in self.work.board.tree().tasks)
        offered: dict[Callable[..., str], bool] = {
            self.read_contract: bool(contracts),
            self.write_contract: owns or (in_team and not uses),
            self.request_contract_change: uses,
        }
        return [tool for tool, useful in offered.items() if useful]

    def read_contract(self, id: str) -> str:
        """Read the current version of a contract."""
        return render("contract", contract=self._shown(_find(self.work.board, id)))

    def write_contract(self, id: Name, definition: dict[str, Any], change: str, consumers: list[str] = []) -> str:  # noqa: B006
        """Publish a contract of your own, or its next version, before you change its interface in the code.
        `definition` is its whole schema (`endpoints`, `symbols`, `messages`); `change` says what changed."""
        agents = self.work.settings.executors(self.work.policy)
        if unknown := [name for name in consumers if name not in agents]:
            raise Refused(f"There is no agent {unknown[0]!r}. {suggestion(unknown[0], agents)}")

        def publish(tx: Transaction) -> Contract:
            attempt = tx.get(Attempt, self.attempt)
            known = tx.all(Contract)
            contract = next((each for each in known if id in (each.id, each.name)), None)
            if contract and contract.owner != tx.agent and not _first_writer(tx, attempt, contract):
                advice = "Build against it as it is, or ask with request_contract_change"
                raise Refused(f"Only its owner, {contract.owner}, may write {contract.id}. {advice}.")
            _refuse_overlap(tx, attempt, contract, definition)
            if not contract:
                first = Revision(version=1, change=change, timestamp=now())
                contract = tx.put(Contract(id=id, name=id, owner=tx.agent, schema=definition, changelog=[first]))
                tx.log("CONTRACT_WRITE", id, note=f"version 1: {change}")
            revise(tx, contract, definition, change)
            contract.consumers |= {name: contract.version for name in consumers if name not in contract.parties}
            attempt.uses[contract.id] = contract.version
            attempt.published = [*(other for other in attempt.published if other.id != contract.id), contract]
            return contract

        contract = self.work.board.write(publish)
        behind = ", ".join(agent for agent, version in contract.consumers.items() if contract.breaks(version))
        said = f"{id} is now at version {contract.version}."
        return f"{said} It breaks {behind}, who will follow." if behind else said

    def request_contract_change(self, id: str, change: str) -> str:
        """Ask the owner of a contract that you use to change it. Say what you need, and why."""
        contract = _find(self.work.board, id)
        agent = self.work.job.source

        def ask(tx: Transaction) -> None:
            key = digest(f"{contract.id} {agent} {change}")[:8]
            tx.ensure(ChangeRequest(id=key, contract=contract.id, asked_by=agent, change=change))
            tx.log("CONTRACT_REQUEST", contract.id, note=change)

        self.work.board.write(ask)
        return f"{contract.owner} will be told. Build against version {contract.version}: you will hear of a new one."

    def unseen(self) -> list[Contract]:
        """This agent's contracts whose current version it has not been shown. They now count as shown."""
        board = self.work.board
        if not (own := [contract for contract in board.all(Contract) if board.agent in contract.parties]):
            return []
        uses = board.get(Attempt, self.attempt).uses
        return [self._shown(contract) for contract in own if uses.get(contract.id) != contract.version]

    def news(self) -> str:
        versions = [render("contract_news", contract=contract) for contract in self.unseen()]
        return "\n\n".join([*versions, *self._requests()])

    def _requests(self) -> list[str]:
        board = self.work.board
        waiting = [request for request in board.all(ChangeRequest) if not request.shown]
        owned = {contract.id for contract in board.all(Contract) if contract.owner == board.agent} if waiting else ()
        if not (own := [request for request in waiting if request.contract in owned]):
            return []

        def note(tx: Transaction) -> None:
            for request in own:
                tx.get(ChangeRequest, request.id).shown = True

        self.work.journal.defer(note)
        return [render("contract_request", request=request) for request in own]

    def _shown(self, contract: Contract) -> Contract:
        def note(tx: Transaction) -> None:
            tx.get(Attempt, self.attempt).uses[contract.id] = contract.version
            tx.log("CONTRACT_READ", contract.id, note=f"version {contract.version}")

        self.work.journal.defer(note)
        return contract


def _first_writer(tx: Transaction, attempt: Attempt, contract: Contract) -> Attempt | None:
    """The attempt at another task that has written this contract in this epoch."""
    others = tx.many(
        Attempt, [id for task, id in tx.get(Epoch, str(attempt.epoch)).attempts.items() if task != attempt.task]
    )
    return next((other for other in others if any(each.id == contract.id for each in other.published)), None)


def _refuse_overlap(tx: Transaction, attempt: Attempt, own: Contract | None, definition: dict[str, Any]) -> None:
    from gates.contracts.schemas.schema import check_schema

    try:
        items = check_schema(definition).items
    except ValueError as error:
        raise Refused(f"The definition cannot be checked against: {error}.") from error
    added = items.keys() - check_schema(own.interface).items.keys() if own else items.keys()
    for other in tx.all(Contract):
        shared = [] if other is own else [items[key] for key in check_schema(other.interface).items if key in added]
        if (shared or other is own) and (first := _first_writer(tx, attempt, other)):
            what = f"{other.id}, which has {shared[0]}," if shared else other.id
            raise Refused(f"{first.agent} wrote {what} first, for task {first.task}. Read it, and build against it.")
        if shared:
            raise Refused(f"{shared[0]} is already in {other.id}, which {other.owner} owns. Build against that.")


def _find(board: Reader, id: str) -> Contract:
    contracts = board.all(Contract)
    for contract in contracts:
        if id in (contract.id, contract.name):
            return contract
    raise Refused(f"There is no contract {id!r}. {suggestion(id, [contract.id for contract in contracts])}")
