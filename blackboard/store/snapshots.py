"""The whole blackboard at the end of an epoch, paired with that epoch's commit."""

from blackboard.model.entity import Entity
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Run
from blackboard.store.reader import E
from blackboard.store.transaction import Transaction

START = "start"
"""The id of the snapshot of a run as it was submitted."""

_PASSING = ("snapshot", "job", "agenda", "wish")


class Snapshot(Entity):
    """A copy of a run's entities, and the commit that goes with them.

    Its id is the number of a committed epoch, 0 for the first plan, or else an `unlanded_id`. The log is not copied:
    the part of it that belongs to a snapshot ends at the SNAPSHOT event.
    """

    kind = "snapshot"

    commit: str
    entities: dict[str, list[dict[str, str]]]  # by kind, each as its hash
    after: str = "0"  # a cursor of the log from just before it was taken

    def all(self, kind: type[E]) -> list[E]:
        return [kind.decode(fields) for fields in self.entities.get(kind.kind, [])]

    def run(self) -> Run:
        return self.all(Run)[0]

    def tree(self) -> RequirementTree:
        return RequirementTree(self.all(Requirement))


def unlanded_id(epoch: int) -> str:
    """The id of the snapshot that ends an epoch which was not committed. It is for views: no run returns to it."""
    return f"{epoch}-unlanded"


def lasting_kinds(tx: Transaction) -> list[type[Entity]]:
    """The kinds of entity that a snapshot holds."""
    return [kind for kind in tx.kinds() if kind.kind not in _PASSING]


def take_snapshot(tx: Transaction, id: str) -> None:
    """Store a snapshot of the run, including the changes that this transaction has made so far."""
    entities = {kind.kind: [entity.encode() for entity in tx.all(kind)] for kind in lasting_kinds(tx)}
    (latest,) = tx.read([], ["XREVRANGE", tx.key("log"), "+", "-", "COUNT", 1])
    after = latest[0][0].decode() if latest else "0"
    tx.put(Snapshot(id=id, commit=tx.run().head, entities=entities, after=after))
    tx.log("SNAPSHOT", id, output_hash=tx.run().head)
