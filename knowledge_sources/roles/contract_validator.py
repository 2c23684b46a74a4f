"""The contract validator: with no model, it checks that owners and consumers agree on versions."""

from collections.abc import Iterator

from blackboard.model.contracts import Contract, ContractStatus
from blackboard.model.requirements import RequirementTree
from blackboard.model.run import Attempt, Failure, Inspection, Run
from blackboard.store.transaction import Change, Reader, Transaction
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import VALIDATOR
from knowledge_sources.source import GATE_QUEUE, Bid
from knowledge_sources.verification.turns import awaiting, merged_attempts, record


class ContractValidator:
    name = VALIDATOR
    queue = GATE_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*", "contract:*")

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if epoch := awaiting(board, run, self.name):
            yield Bid(job=f"contracts-{epoch.id}", subject=epoch.id)

    def act(self, work: Work) -> Change:
        def validate(tx: Transaction) -> None:
            attempts = merged_attempts(tx, work.job.subject)
            tree = tx.tree()
            failures = []
            for contract in tx.all(Contract):
                if found := list(_mismatches(contract, attempts, tree)):
                    contract.status = ContractStatus.BROKEN
                    failures += found
                    tx.log("CONTRACT_BROKEN", contract.id, status="failed", error=found[0].message)
                elif contract.status is ContractStatus.BROKEN:
                    contract.status = ContractStatus.DRAFT  # COMMIT makes it STABLE
            record(tx, work.job.subject, Inspection(failures=failures))

        return validate


def _mismatches(contract: Contract, attempts: list[Attempt], tree: RequirementTree) -> Iterator[Failure]:
    def mismatch(agent: str, version: int) -> Failure:
        changes = " ".join(f"Version {each.version}: {each.change}" for each in contract.breaks(version))
        message = (
            f"{agent} uses version {version} of {contract.name}, which is at version {contract.version}. {changes}"
        )
        return Failure(source=VALIDATOR, subject=contract.id, message=message)

    for agent, committed in contract.consumers.items():
        present = [attempt for attempt in attempts if attempt.agent == agent]
        for attempt in present:
            version = attempt.uses.get(contract.id, committed)
            if contract.breaks(version) or version > contract.version:  # the latter went with its owner's attempt
                yield mismatch(agent, version).model_copy(update={"blamed": [attempt.task]})
        if not present and contract.breaks(committed):
            # An open task of the consumer follows the change anyway. Finished ones are reopened at COMMIT.
            open_tasks = [task for task in tree.unfinished() if task.assignee == agent]
            for task in open_tasks[:1] or [task for task in tree.tasks if task.assignee == agent]:
                yield mismatch(agent, committed).model_copy(update={"owed_by": task.id})
