"""Carries a run out with a baseline: `python -m bench.contract_bench.systems.baseline NAME RUN`."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from bench.contract_bench.systems import AT_LIMIT, BASELINE
from bench.contract_bench.systems.room import Room, finish
from bench.contract_bench.systems.teams import group_chat, pipeline
from blackboard.errors import MaestroError, NeedsPerson
from blackboard.model.jobs import Job
from blackboard.model.run import State
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from harness.budget import AgentStopped
from harness.sandbox.cancellation import Cancellation
from harness.sandbox.threads import meanwhile
from knowledge_sources.agent.agent_workspace import open_agent_harness
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.context.old_failures import OldFailures
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.baseline import run_tests


def single(room: Room) -> bool:
    return room.turn("alone", finish).done


BASELINES: dict[str, Callable[[Room], bool]] = {"single": single, "groupchat": group_chat, "pipeline": pipeline}
"""Each says whether it claims to be done."""


@contextmanager
def _testing_the_base(work: Work) -> Iterator[OldFailures]:
    """Run the base's tests beside the block, as Maestro does, so that the roles hear which fail already."""
    over = Cancellation()
    gates = work.gate_environment

    def test() -> None:
        with over.scope(), suppress(MaestroError), gates.checkout(work.run.base) as own:
            for project in own.projects:
                run_tests(own, project)

    with meanwhile(test), gates.checkout(work.run.base) as base:
        try:
            yield OldFailures(base)
        finally:
            over()


def execute_run(board: Blackboard, baseline: Callable[[Room], bool]) -> int:
    """Whatever is in the checkout at the end is delivered. Returns the exit code."""
    work = Work(board.acting_as(BASELINE, BASELINE), Job(id=BASELINE, source=BASELINE, subject="", queue=""))
    budget_tracker = work.budget_tracker(BASELINE)
    base = work.run.base
    with open_agent_harness(work, base, ["**"]) as harness, _testing_the_base(work) as old_failures:
        try:
            check_model(work.settings, BASELINE)
            done = baseline(Room(work, budget_tracker, harness, old_failures))
            state, reason, code = (State.DONE, "", 0) if done else (State.FAIL, "Its rounds were used up.", 1)
        except AgentStopped as cause:
            state = State.FAIL
            reason = f"It was stopped: {cause}."
            code = AT_LIMIT
        except MaestroError as error:
            state = State.WAITING if isinstance(error, NeedsPerson) else State.FAIL
            reason = str(error)
            code = error.exit_code
        commit = work.transport.store.commit(harness.tree(), base, "Meet the requirement")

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
    signal.signal(signal.SIGTERM, lambda *_: None)  # its budget has the same limits, and lets it deliver first
    with connect(os.environ.get("MAESTRO_REDIS_URL")) as redis:
        sys.exit(execute_run(Blackboard(redis, sys.argv[2]), BASELINES[sys.argv[1]]))
