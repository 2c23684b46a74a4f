"""`maestro tell`: an instruction to a run under way."""

from blackboard.errors import UsageError
from blackboard.model.requirements import Requirement
from blackboard.model.steering import Instruction, InstructionKind
from blackboard.store.transaction import Transaction

MAX_INSTRUCTION = 20_000  # characters


def tell(tx: Transaction, text: str, task: str = "") -> None:
    """Record an instruction.

    It is stored on the run, so the write that would make the run DONE either sees it or comes before it.
    """
    run = tx.run()
    if not text.strip():
        raise UsageError("The instruction is empty. Say what the run should do.")
    if len(text) > MAX_INSTRUCTION:
        raise UsageError(f"The instruction is longer than the limit of {MAX_INSTRUCTION:,} characters.")
    if run.has_ended:
        raise UsageError(f"Run {run.id} has ended ({run.state}). `maestro continue TEXT --run {run.id}` asks for more.")
    if run.replays:
        raise UsageError(f"Run {run.id} is a replay, which calls no agent, so it can be told nothing.")
    tasks = [each.id for each in tx.tree().tasks_under(tx.get(Requirement, task))] if task else []
    add_instruction(tx, Instruction(kind=InstructionKind.TOLD, text=text.strip(), tasks=tasks))


def add_instruction(tx: Transaction, instruction: Instruction) -> None:
    storable = instruction.text.encode(errors="replace").decode()  # An argument may hold bytes that are not UTF-8.
    tx.run().instructions.append(instruction.model_copy(update={"text": storable, "epoch": tx.run().epoch}))
    tx.log("INSTRUCTION", ", ".join(instruction.tasks), note=storable)
