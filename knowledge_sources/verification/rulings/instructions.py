"""Whether the user's instructions are met: by the reviewer's word, or where it is off, by what was changed."""

from collections.abc import Iterator

from blackboard.model.jobs import Approval, Decision
from blackboard.model.run import Attempt, AttemptStatus
from blackboard.model.steering import Instruction, InstructionKind
from blackboard.store.transaction import Reader
from knowledge_sources.prompting import cut
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import REVIEWER
from knowledge_sources.verification.turns import final_review


def node_of(number: int) -> str:
    """What stands for an instruction in the reviewer's evidence."""
    return f"instruction {number}"


def is_confirmed(reader: Reader, number: int) -> bool:
    """Whether the reviewer found it met on the run's head."""
    return any(each.node == node_of(number) and each.met for each in final_review(reader).evidence)


def landed_after_hearing(reader: Reader, number: int, instruction: Instruction) -> list[Attempt]:
    return [
        attempt
        for attempt in reader.all(Attempt)
        if attempt.status is AttemptStatus.COMMITTED and attempt.heard >= number
        if not instruction.tasks or attempt.task in instruction.tasks
    ]


def ignored_instructions(work: Work) -> Iterator[str]:
    """With the reviewer off, a person says whether an instruction after which nothing changed is met."""
    if work.settings.agent(REVIEWER).enabled:
        return
    for number, instruction in enumerate(work.run.instructions, 1):
        attempts = landed_after_hearing(work.board, number, instruction)
        is_note = instruction.kind in (InstructionKind.NOTE, InstructionKind.RULING)  # Most ask for no change.
        if is_note or not attempts or any(attempt.changed for attempt in attempts):
            continue
        question = f"No file was changed after you said this. Is it met all the same? {cut(instruction.text, 1000)}"
        approved = (each for each in work.board.all(Approval) if each.decision is Decision.APPROVED)
        if all(each.question != question for each in approved):
            approval = work.ask(question, attempts[-1].explanation or attempts[-1].summary)
            if approval.decision is not Decision.APPROVED:
                yield f"Nothing was changed for this instruction: {cut(instruction.text, 1000)}"
