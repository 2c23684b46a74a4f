"""The cost of a write and of a scheduling decision. Rivals take turns, so that noise hits both alike."""

import time
from collections.abc import Callable
from statistics import median
from uuid import uuid4

from redis import Redis

from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Run, State
from blackboard.store.board import Blackboard, create_run
from blackboard.store.transaction import Transaction
from controller.engine.dispatch import Dispatcher
from controller.engine.loop import advance
from controller.engine.phases import PhaseContext
from harness.policy.settings import Policy
from knowledge_sources.settings import Settings, settings_of

READY = 8

Timed = Callable[[], float]
"""Does one thing, and returns the seconds that count."""


def in_turns(*rivals: Timed, rounds: int) -> list[float]:
    """Each one's median."""
    return [median(times) for times in zip(*([rival() for rival in rivals] for _ in range(rounds)), strict=True)]


def board_with(redis: Redis, requirements: int) -> Blackboard:
    """A tree of features with nine tasks each. `READY` tasks can start; half of the rest are done, and half wait."""
    tree = [Requirement(id="R", description="The whole")]
    for n in range(1, requirements):
        requirement = Requirement(id=f"R{n}", description=f"Part {n} of the whole", parent="R")
        if n % 10 != 1:
            requirement.parent = f"R{(n - 1) // 10 * 10 + 1}"
            requirement.assignee = "backend_agent"
            requirement.scope = [f"part{n}/**"]
            if n > READY + 1:
                requirement.status, requirement.dependencies = (Status.DONE, []) if n % 2 else (Status.PENDING, ["R2"])
        tree.append(requirement)
    board = Blackboard(redis, uuid4().hex[:8])
    settings = Settings(max_epochs=10**6).model_dump(mode="json")
    run = Run(id=board.run_id, requirement="", repo="", base="", head="", settings=settings, prepared=True)
    board.write(lambda tx: create_run(tx, run))
    board.write(lambda tx: tx.put_all(tree))
    board.write(lambda tx: tx.ready())  # PLAN's one pass over the tree
    return board


def bare_write(redis: Redis) -> Timed:
    """redis-py's own optimistic update: WATCH, read a field, MULTI, write it, EXEC."""
    redis.hset("bare", "count", 0)

    def write() -> None:
        with redis.pipeline() as pipe:
            pipe.watch("bare")  # type: ignore[no-untyped-call]
            count = int(pipe.hget("bare", "count"))  # type: ignore[arg-type]
            pipe.multi()
            pipe.hset("bare", "count", count + 1)
            pipe.execute()

    return lambda: _seconds(write)


def board_write(board: Blackboard) -> Timed:
    """The same on a requirement, with its validation, revision, event and receipt."""

    def count(tx: Transaction) -> None:
        tx.get(Requirement, "R12").attempts += 1

    return lambda: _seconds(lambda: board.write(count))


def decision(board: Blackboard) -> Timed:
    """All of ASSIGN, as the controller does it: the agents bid, and an epoch begins with the ready tasks."""
    run = board.run()
    dispatcher = Dispatcher(board, run)
    rules = PhaseContext(settings_of(run), Policy())
    ready = [requirement.id for requirement in board.ready()]
    assert len(ready) == READY

    def back_to_assign(tx: Transaction) -> None:
        tx.run().state = State.ASSIGN
        for requirement in tx.many(Requirement, ready):
            requirement.status = Status.PENDING

    def decide() -> None:
        dispatcher.wake(board.run(), {"run"})
        assert board.write(lambda tx: advance(tx, rules)) is State.EXEC

    def timed() -> float:
        board.write(back_to_assign)
        return _seconds(decide)

    return timed


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
