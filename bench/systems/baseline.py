"""Carries a run out with a baseline: `python -m bench.systems.baseline NAME RUN`."""

import os
import signal
import sys
from collections.abc import Callable

from bench.systems import AT_LIMIT, BASELINE
from bench.systems.room import Room, finish
from bench.systems.teams import group_chat, pipeline
from blackboard.board import Blackboard
from blackboard.connection import connect
from blackboard.errors import MaestroError, NeedsPerson
from blackboard.jobs import Job
from blackboard.run import State
from blackboard.transaction import Transaction
from harness.budget import BudgetSpent
from knowledge_sources.desk import open_desk
from knowledge_sources.llm.model import check_model
from knowledge_sources.work import Work


def single(room: Room) -> bool:
    return room.turn("alone", finish).done


BASELINES: dict[str, Callable[[Room], bool]] = {"single": single, "groupchat": group_chat, "pipeline": pipeline}
"""Each says whether it claims to be done."""


def carry_out(board: Blackboard, baseline: Callable[[Room], bool]) -> int:
    """Whatever is in the checkout at the end is delivered. Returns the exit code."""
    work = Work(board.acting_as(BASELINE, BASELINE), Job(id=BASELINE, source=BASELINE, subject="", queue=""))
    meter = work.meter(BASELINE)
    base = work.run.base
    with open_desk(work, base, ["**"]) as harness:
        try:
            check_model(work.settings, BASELINE)
            done = baseline(Room(work, meter, harness))
            state, reason, code = (State.DONE, "", 0) if done else (State.FAIL, "Its rounds were used up.", 1)
        except BudgetSpent as cause:
            state = State.FAIL
            reason = f"It was stopped: {cause}."
            code = AT_LIMIT
        except MaestroError as error:
            state = State.WAITING if isinstance(error, NeedsPerson) else State.FAIL
            reason = str(error)
            code = error.exit_code
        commit = work.exchange.store.commit(harness.tree(), base, "Meet the requirement")

    def end(tx: Transaction) -> None:
        run = tx.run()
        run.state = state
        run.reason = reason
        run.exit_code = code
        run.head = commit
        tx.log("RUN_END", run.id, status=state.lower(), note=reason)

    work.journal.flush(end)
    return code


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: None)  # its meter has the same limits, and lets it deliver first
    with connect(os.environ.get("MAESTRO_REDIS_URL")) as redis:
        sys.exit(carry_out(Blackboard(redis, sys.argv[2]), BASELINES[sys.argv[1]]))
