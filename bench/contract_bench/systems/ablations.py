"""Maestro with one part taken out: `python -m bench.contract_bench.systems.ablations NAME RUN`.

The controller and the workers share this process, and the part is replaced here, so the product has no switch for it.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from blackboard.model.requirements import Status
from blackboard.model.run import State
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.engine.epochs import current_epoch
from controller.engine.loop import drive
from controller.engine.phases import PHASES, PhaseContext
from harness.policy.validator import ActionDecision, Validator
from knowledge_sources.agent.tools.board import BoardTools
from knowledge_sources.agent.tools.plan_draft import Draft
from knowledge_sources.context.notes import Concerns
from knowledge_sources.prompting import as_yaml
from knowledge_sources.runtime.worker import Worker
from knowledge_sources.settings import settings_of
from knowledge_sources.verification.turns import judges_due

Phase = Callable[[Transaction, PhaseContext], State | None]


def no_blackboard(stack: ExitStack) -> None:
    """Agents share no state: no registry of contracts, no notes, no tree. Each is sent its task, once, as a message."""
    apply = Draft.apply

    def as_messages(draft: Draft, tx: Transaction) -> None:
        sent = draft.model_copy(deep=True, update={"contracts": []})
        for task in sent.tasks:
            own = {
                each.name: each.definition for each in draft.contracts if task.assignee in (each.owner, *each.consumers)
            }
            if own:
                task.description += f"\n\nThe agreed interfaces:\n{as_yaml(own)}"
            tx.log("MESSAGE", task.assignee, note=task.description)
        apply(sent, tx)

    stack.enter_context(patch.object(Draft, "apply", as_messages))
    stack.enter_context(patch.object(BoardTools, "tools", lambda _: []))
    stack.enter_context(patch.object(Concerns, "notes", lambda *_, **__: []))


def no_harness(stack: ExitStack) -> None:
    """Its policy allows all, scopes bind nobody, and a merged tree that fails is committed. The sandbox stays."""
    validate = PHASES[State.VALID]

    def commit_anyway(tx: Transaction, rules: PhaseContext) -> State | None:
        epoch = current_epoch(tx)
        return State.COMMIT if epoch.merged and not judges_due(tx, tx.run(), epoch) else validate(tx, rules)

    def on_path(validator: Validator, path: str) -> ActionDecision:
        return validator.denial(path) or ActionDecision("allowed", "no policy")

    stack.enter_context(patch.dict(PHASES, {State.VALID: commit_anyway}))
    stack.enter_context(patch.object(Validator, "on_path", on_path))


def no_loop(stack: ExitStack) -> None:
    """One plan, and one attempt at each task. Its settings turn off retries and the critic."""

    def once(phase: Phase, tx: Transaction, rules: PhaseContext) -> State | None:
        state = phase(tx, rules)
        run = tx.run()
        if state is State.PLAN and (run.plan_wanted or any(task.status is Status.FAILED for task in tx.tree().tasks)):
            run.plan_wanted = False
            run.reason = "\n".join(["Its one pass did not succeed.", *map(str, run.setback)])
            return State.FAIL
        return state

    stack.enter_context(patch.dict(PHASES, {state: partial(once, phase) for state, phase in PHASES.items()}))


ABLATIONS = {"no-blackboard": no_blackboard, "no-harness": no_harness, "no-loop": no_loop}


def execute_run(board: Blackboard, ablation: Callable[[ExitStack], None]) -> int:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    with ExitStack() as stack:
        ablation(stack)
        worker = Worker(board.redis, board.run_id, settings_of(board.run()).workers)
        worker.work(until=lambda: drive(board, stop), drain=False)
    return board.run().exit_code


if __name__ == "__main__":
    with connect(os.environ.get("MAESTRO_REDIS_URL")) as redis:
        # Exit without waiting for the workers.
        os._exit(execute_run(Blackboard(redis, sys.argv[2]), ABLATIONS[sys.argv[1]]))
