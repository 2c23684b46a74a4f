"""Read and write locks on a subtree or a contract, for work that outlasts one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from uuid import uuid4

from blackboard.coordination.leases import lease
from blackboard.errors import Deadlock, LeaseLost, Locked
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement
from blackboard.store.board import Blackboard
from blackboard.store.lock_table import Claim, Holder, lease_of
from blackboard.store.transaction import Transaction

Lockable = Requirement | Contract


@contextmanager
def locked(
    board: Blackboard, read: Iterable[Lockable] = (), write: Iterable[Lockable] = (), timeout: float = 30
) -> Iterator[Blackboard]:
    """Hold locks, and yield the board through which to write. Locking a requirement locks its whole subtree.

    Other writers wait for what is locked. One call takes all its locks in one step, so only nested calls, made on the
    yielded board, can deadlock: the call that completes the cycle raises Deadlock. Raises Locked, naming the holder,
    after `timeout` seconds.
    """
    wanted = [(each, False) for each in read] + [(each, True) for each in write]
    claims = sorted((Claim(path=board.path_of(each), write=mode) for each, mode in wanted), key=lambda each: each.path)
    with ExitStack() as stack:
        taker = board
        if not board.holder:
            holder = uuid4().hex[:12]
            stack.enter_context(lease(board, lease_of(holder)))
            board.write(lambda tx: tx.change_locks().root.update({holder: Holder(agent=tx.agent)}))
            # Release without the fence, because a job that has lost its own lease must still free its locks.
            stack.callback(replace(board, fence=None).write, lambda tx: tx.change_locks().root.pop(holder, None))
            taker = replace(board, holder=holder)
        held = taker.write(lambda tx: _queue(tx, claims))
        try:
            taker.write(lambda tx: _take(tx, claims), patience=timeout)
            yield taker
        finally:
            with suppress(LeaseLost):
                taker.write(lambda tx: _keep(tx, held))


def _queue(tx: Transaction, claims: list[Claim]) -> int:
    """Record the locks that this holder waits for, and return how many it holds already. Raises Deadlock."""
    table = tx.change_locks()
    table.root[tx.holder].wants = claims
    if ring := table.cycle(tx.holder):
        raise Deadlock(f"Deadlock: {' waits for '.join(ring)}. Take all the locks in one call.")
    return len(table.root[tx.holder].holds)


def _take(tx: Transaction, claims: list[Claim]) -> None:
    table = tx.change_locks()
    for name, held in table.blockers(tx.holder, claims):
        raise Locked(f"{held} is locked by {table.root[name].agent}.")
    own = table.root[tx.holder]
    own.holds = own.holds + claims
    own.wants = []
    tx.log("LOCK", " ".join(map(str, claims)))


def _keep(tx: Transaction, count: int) -> None:
    own = tx.change_locks().root[tx.holder]
    own.holds = own.holds[:count]
    own.wants = []
    tx.log("UNLOCK")
