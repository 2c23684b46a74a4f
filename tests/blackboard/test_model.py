"""The blackboard, on real Redis, against a simple model of it."""

import subprocess
import sys
from contextlib import ExitStack
from copy import deepcopy
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from blackboard.coordination.agenda import Agenda
from blackboard.coordination.leases import lease, revoke
from blackboard.coordination.locks import locked
from blackboard.coordination.subscription import Subscription
from blackboard.errors import Conflict, LeaseLost, Locked
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Run
from blackboard.store.board import Blackboard, create_run
from blackboard.store.snapshots import Snapshot, take_snapshot
from tests.kit import wait_until

AGENTS = st.sampled_from(["planner", "backend"])
STATUSES = st.sampled_from([Status.PENDING, Status.DONE, Status.FAILED])
PICK = st.integers(0, 20)


class Machine(RuleBasedStateMachine):
    """The model is a dict of nodes, a list of tuples, and at most one lock."""

    def __init__(self, redis):
        super().__init__()
        self.board, self.stack, self.locks = Blackboard(redis, uuid4().hex), ExitStack(), ExitStack()
        self.board.write(lambda tx: create_run(tx, Run(id=tx.run_id, requirement="", repo="", base="", head="")))
        self.subscription = self.stack.enter_context(Subscription(self.board, ["req:*"]))
        self.nodes, self.tuples, self.snapshots, self.unseen = {}, [], {}, set()
        self.copy, self.lock, self.made = None, None, 0

    def teardown(self):
        self.locks.close()
        self.stack.close()

    def pick(self, number):
        return list(self.nodes)[number % len(self.nodes)]

    def lineage(self, id):
        return [id, *self.lineage(self.nodes[id]["parent"])] if id else []

    def leaves(self, under):
        parents = {node["parent"] for node in self.nodes.values()}
        return [id for id in self.nodes if id not in parents and (not under or under in self.lineage(id))]

    def write(self, agent, id, change, lineage=None):
        """Returns whether it went through, which it must unless the lock covers or lies under that node."""
        if self.lock and (self.lock in (lineage or self.lineage(id)) or id in self.lineage(self.lock)):
            with pytest.raises(Locked, match="locked by keeper"):
                self.board.acting_as(agent).write(change, patience=0)
            return False
        self.board.acting_as(agent).write(change)
        self.unseen.add(f"req:{id}")
        return True

    def change(self, agent, id, **fields):
        self.nodes[id] |= fields | {"revision": self.nodes[id]["revision"] + 1, "updated_by": agent}

    @rule(
        agent=AGENTS,
        parent=st.none() | PICK,
        needs=st.lists(PICK, max_size=2),
        text=st.sampled_from(["", "null", "大\r\n"]),
    )
    def add(self, agent, parent, needs, text):
        self.made += 1
        id, parent = f"R{self.made}", self.pick(parent) if self.nodes and parent is not None else ""
        fields = {"parent": parent, "dependencies": [self.pick(n) for n in needs if self.nodes], "description": text}
        if self.write(agent, id, lambda tx: tx.put(Requirement(id=id, **fields)), [id, *self.lineage(parent)]):
            self.nodes[id] = fields | {"status": Status.PENDING, "revision": 1, "updated_by": agent}

    @precondition(lambda self: self.nodes)
    @rule(agent=AGENTS, which=PICK, status=STATUSES)
    def set_status(self, agent, which, status):
        id = self.pick(which)
        if status != self.nodes[id]["status"]:
            if self.write(agent, id, lambda tx: setattr(tx.get(Requirement, id), "status", status)):
                self.change(agent, id, status=status)
        else:
            self.board.write(lambda tx: setattr(tx.get(Requirement, id), "status", status))  # writes nothing

    @precondition(lambda self: self.nodes and not self.lock)
    @rule(which=PICK)
    def remove(self, which):
        id = self.pick(which)
        if not any(id in (node["parent"], *node["dependencies"]) for node in self.nodes.values()):
            self.write("planner", id, lambda tx: tx.remove(tx.get(Requirement, id)))
            del self.nodes[id]

    @precondition(lambda self: self.nodes)
    @rule(which=PICK)
    def read_a_copy(self, which):
        self.copy = self.board.get(Requirement, self.pick(which))

    @precondition(lambda self: self.copy and self.copy.id in self.nodes)
    @rule(agent=AGENTS)
    def write_the_copy_back(self, agent):
        copy, now = self.copy.model_copy(update={"description": self.copy.description + "!"}), self.nodes[self.copy.id]
        if copy.revision != now["revision"]:
            with pytest.raises(Conflict, match=f"{now['updated_by']} has written req:{copy.id}"):
                self.board.write(lambda tx: tx.update(copy))
        elif self.write(agent, copy.id, lambda tx: tx.update(copy)):
            self.change(agent, copy.id, description=copy.description)

    @rule()
    def fail_halfway(self):
        with pytest.raises(ZeroDivisionError):
            self.board.write(lambda tx: (tx.put(Requirement(id="never", description="")), 1 / 0))

    @rule()
    def write_with_a_lost_lease(self):
        with lease(self.board, "job") as fenced, pytest.raises(LeaseLost):
            revoke(self.board, "job")
            fenced.write(lambda tx: tx.put(Requirement(id="never", description="")))

    @precondition(lambda self: self.nodes)
    @rule(which=PICK, mode=st.sampled_from(["read", "write"]))
    def lock_or_unlock(self, which, mode):
        self.locks.close()
        self.lock = None if self.lock else self.pick(which)
        if self.lock:
            node = self.board.get(Requirement, self.lock)
            self.locks.enter_context(locked(self.board.acting_as("keeper"), **{mode: [node]}))

    @rule(colour=st.sampled_from("rg"), take=st.booleans())
    def post_or_take(self, colour, take):
        if take:
            oldest = next((each for each in self.tuples if each["colour"] == colour), None)
            assert Agenda(self.board).take({"colour": colour}) == oldest
            self.tuples = [each for each in self.tuples if each is not oldest]
        else:
            self.tuples.append({"colour": colour, "number": len(self.tuples)})
            Agenda(self.board).post(self.tuples[-1])

    @rule()
    def snapshot(self):
        id = str(len(self.snapshots))
        self.board.write(lambda tx: take_snapshot(tx, id))
        self.snapshots[id] = deepcopy(self.nodes)
        assert {each.id: _plain(each.tree()) for each in self.board.all(Snapshot)} == self.snapshots

    @rule(cut=st.booleans())
    def listen(self, cut):
        if cut:
            self.board.redis.client_kill_filter(_type="pubsub")
        assert self.subscription.changes(wait=0.001) == self.unseen
        self.unseen = set()

    @invariant()
    def agrees(self):
        assert list(_plain(self.board.tree()).items()) == list(self.nodes.items())
        ready = [
            id
            for id in self.leaves("")
            if self.nodes[id]["status"] == Status.PENDING
            and all(
                self.nodes[needed]["status"] == Status.DONE
                for own in self.lineage(id)
                for named in self.nodes[own]["dependencies"]
                for needed in self.leaves(named)
            )
        ]
        assert [node.id for node in self.board.ready()] == ready
        assert [node.id for node in self.board.write(lambda tx: tx.ready())] == ready  # which builds the index

    @rule()
    def the_log_has_no_gap(self):
        versions = sorted({event.ssot_version for event in self.board.events()})
        assert versions == list(range(1, len(versions) + 1))


def _plain(tree):
    fields = {"parent", "dependencies", "description", "status", "revision", "updated_by"}
    return {node.id: node.model_dump(include=fields) for node in tree}


def test_the_blackboard_behaves_as_its_model(redis):
    steps = settings(max_examples=25, stateful_step_count=40, suppress_health_check=[HealthCheck.too_slow])
    run_state_machine_as_test(lambda: Machine(redis), settings=steps)


RACE = """
import os, sys
from blackboard import Blackboard, Requirement, Status, connect

def claim(tx, id):
    task = tx.get(Requirement, id)
    if won := task.status is Status.PENDING:
        task.status, task.assignee = Status.IN_PROGRESS, tx.agent
    return won

def race(name):
    with connect(sys.argv[1]) as redis:
        board = Blackboard(redis, sys.argv[2], agent=name)
        redis.blpop("start")
        for id in board.ids(Requirement):  # all in the same order, so that they meet at every task
            if board.write(lambda tx: claim(tx, id)):
                os.write(1, f"{id} {name}\\n".encode())
    os._exit(0)

for number in range(16):
    os.fork() or race(f"racer{number}")
sys.exit(any([os.wait()[1] for _ in range(16)]))
"""


def test_16_processes_racing_for_1000_tasks_claim_each_exactly_once(board, redis_url):
    board.write(lambda tx: tx.put_all([Requirement(id=f"T{n}", description="") for n in range(1000)]))
    with subprocess.Popen([sys.executable, "-c", RACE, redis_url, board.run_id], stdout=subprocess.PIPE) as racers:
        wait_until(lambda: board.redis.info("clients")["blocked_clients"] == 16)
        board.redis.rpush("start", *range(16))
        wins = [tuple(line.decode().split()) for line in racers.stdout]
    tasks = board.all(Requirement)
    assert racers.returncode == 0 and sorted(wins) == sorted((task.id, task.assignee) for task in tasks)
    assert len(tasks) == 1000 and {task.revision for task in tasks} == {2}
    assert len({name for _, name in wins}) > 1
