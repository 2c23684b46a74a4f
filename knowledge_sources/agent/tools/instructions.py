"""Tells an agent each of the user's instructions once: in its opening, or with the result of its next step."""

from blackboard.model.run import Attempt
from blackboard.model.steering import Instruction
from blackboard.store.transaction import Transaction
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work


def instructions_for_attempt(work: Work, attempt_id: str, from_the_first: bool = False) -> str:
    """Those for its task that it has not heard, which now count as heard."""
    if not (told := work.board.run().instructions):
        return ""
    attempt = work.board.get(Attempt, attempt_id)

    def record(tx: Transaction) -> None:
        tx.get(Attempt, attempt_id).heard = len(told)

    if attempt.heard < len(told):
        work.journal.defer(record)
    new = told if from_the_first else told[attempt.heard :]
    return _as_text([each for each in new if not each.tasks or attempt.task in each.tasks], "executor")


def instructions_for_planner(work: Work) -> str:
    """Those that no plan has taken into account, which now count as planned."""
    run = work.board.run()

    def record(tx: Transaction) -> None:
        tx.run().instructions_planned = len(run.instructions)

    if new := run.instructions[run.instructions_planned :]:
        work.journal.defer(record)
    return _as_text(new, "planner")


def _as_text(instructions: list[Instruction], reader: str) -> str:
    return render("instructions", told=instructions, reader=reader) if instructions else ""
