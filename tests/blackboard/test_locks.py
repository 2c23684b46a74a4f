import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from blackboard import Contract, LeaseLost, Memory, Requirement, locked
from blackboard.errors import Deadlock, Forbidden, Locked
from blackboard.store.lock_table import lease_of
from blackboard.store.rights import Rights
from tests.kit import wait_until

ROOT, OTHER = Requirement(id="R", description=""), Requirement(id="O", description="")
CHILD = Requirement(id="C", description="", parent="R")
CONTRACT = Contract(id="R", name="Pricing", owner="backend")


@pytest.fixture
def agents(board):
    board.write(lambda tx: (tx.put_all([ROOT, CHILD, OTHER]), tx.put(CONTRACT)))
    return board.acting_as("first"), board.acting_as("second")


def assign(tx):
    tx.get(Requirement, "C").assignee = tx.agent


@pytest.mark.parametrize(
    ("held", "wanted", "clash"),
    [
        ({"read": [ROOT]}, {"read": [CHILD]}, False),
        ({"read": [ROOT]}, {"write": [CHILD]}, True),
        ({"write": [CHILD]}, {"read": [ROOT]}, True),
        ({"write": [ROOT]}, {"write": [OTHER, CONTRACT]}, False),
        ({"write": [CONTRACT]}, {"read": [CONTRACT]}, True),
    ],
)
def test_a_lock_covers_a_subtree_and_a_time_out_names_its_holder(agents, held, wanted, clash):
    first, second = agents
    with locked(first, **held):
        try:
            with locked(second, **wanted, timeout=0.1):
                assert not clash
        except Locked as error:
            assert clash and "locked by first" in str(error)
    with locked(second, **wanted, timeout=0) as holding:
        holding.log("FREE")


def test_a_write_waits_for_a_lock_and_the_holders_goes_through(agents):
    first, second = agents
    with ThreadPoolExecutor(1) as pool, locked(first, write=[ROOT]) as holding:
        waiting = pool.submit(second.write, assign)
        holding.write(assign)
        assert first.get(Requirement, "C").assignee == "first" and not waiting.done()
    assert first.get(Requirement, "C").assignee == "second"


def test_of_two_that_wait_for_each_other_one_is_told_and_the_other_goes_on(agents):
    both_hold = threading.Barrier(2)

    def cross(board, own, others):
        with locked(board, write=[own]) as holding:
            both_hold.wait(60)
            with locked(holding, write=[others], timeout=60):
                return "done"

    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(cross, agents[0], ROOT, OTHER), pool.submit(cross, agents[1], OTHER, ROOT)]
    (error,) = [each.exception() for each in tries if each.exception()]
    assert isinstance(error, Deadlock) and str(error).count("waits for") == 2


def test_the_locks_of_a_silent_holder_lapse_and_it_can_write_no_more(agents):
    first, second = agents
    with locked(first, write=[ROOT]) as holding:
        first.redis.incr(first.key(f"fence:{lease_of(holding.holder)}"))  # its heartbeats have no effect from now on
        first.redis.pexpire(first.key(f"lease:{lease_of(holding.holder)}"), 1)
        second.write(assign)
        with pytest.raises(LeaseLost):
            holding.write(assign)
    assert wait_until(lambda: first.get(Requirement, "C").assignee == "second")


@pytest.mark.parametrize(
    "change",
    [
        lambda tx: setattr(tx.get(Requirement, "C"), "description", "easier"),
        lambda tx: setattr(tx.get(Requirement, "O"), "assignee", "me"),
        lambda tx: tx.remove(CHILD),
        lambda tx: setattr(tx.get(Contract, "R"), "version", 2),
        lambda tx: tx.put(Memory(id="second")),
        lambda tx: setattr(tx.run(), "state", tx.run().state.DONE),
    ],
)
def test_a_write_beyond_its_rights_is_refused_whole(agents, change):
    board = replace(agents[0], rights=Rights(("req:C assignee", "memory:first"), owned=("contract:*",)))
    with pytest.raises(Forbidden, match="first has no right to write"):
        board.write(lambda tx: (assign(tx), change(tx)))
    assert not board.get(Requirement, "C").assignee
    board.write(lambda tx: (assign(tx), tx.put(Memory(id="first"))))
    assert board.get(Requirement, "C").assignee == "first"
