"""Sees that each of the user's instructions reaches somebody who can meet it, and is judged, before DONE."""

from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus
from blackboard.model.steering import Instruction, InstructionKind
from blackboard.store.transaction import Transaction
from knowledge_sources.prompting import render
from knowledge_sources.settings import REVIEWER, Settings
from knowledge_sources.verification.rulings.instructions import is_confirmed, landed_after_hearing


def route_instructions(tx: Transaction, settings: Settings) -> bool:
    """Call the planner, or reopen finished tasks, for instructions that need it. Returns whether any did."""
    run = tx.run()
    routed = False
    for number, instruction in enumerate(run.instructions, 1):
        if instruction.kind is InstructionKind.RULING or is_confirmed(tx, number):
            continue
        if not run.user_planned and not instruction.tasks and number > run.instructions_planned:
            run.plan_wanted = True
            routed = True
        elif tasks := _unaware_tasks(tx, number, instruction, []) or _last_resort(tx, number, instruction, settings):
            for task in tasks:
                task.status = Status.PENDING
                task.feedback = [render("instruction_reopens")]
                tx.log("TASK_REOPEN", task.id, note=f"the user said: {instruction.text}")
            routed = True
    return routed


def due_for_review(tx: Transaction, merged: list[Attempt]) -> list[int]:
    """The numbers of the instructions that a tree with these attempts should meet. The others have yet to be routed."""
    told = enumerate(tx.run().instructions, 1)
    return [number for number, instruction in told if not _unaware_tasks(tx, number, instruction, merged)]


def _unaware_tasks(tx: Transaction, number: int, instruction: Instruction, merged: list[Attempt]) -> list[Requirement]:
    """The finished tasks that it may concern, and whose agents never heard it."""
    tree = tx.tree()
    if instruction.tasks:
        concerned = [task for task in tree.tasks if task.id in instruction.tasks]
    elif number > tx.run().instructions_planned and instruction.kind is not InstructionKind.RULING:
        concerned = [task for task in tree.tasks if task.attempts and not task.merges]
    else:
        return []
    aware = {each.task for each in (*landed_after_hearing(tx, number, instruction), *merged) if each.heard >= number}
    landing = {attempt.task for attempt in merged}
    return [task for task in concerned if task.id not in aware and (task.status is Status.DONE or task.id in landing)]


def _last_resort(tx: Transaction, number: int, instruction: Instruction, settings: Settings) -> list[Requirement]:
    """The task that landed last, if no work is left and yet the instruction was not judged, or not even heard."""
    tree = tx.tree()
    if tree.unfinished() or tx.run().plan_wanted:
        return []
    if not settings.agent(REVIEWER).enabled and landed_after_hearing(tx, number, instruction):
        return []
    landed = {each.task: each.epoch for each in tx.all(Attempt) if each.status is AttemptStatus.COMMITTED}
    tasks = [task for task in tree.tasks if task.id in instruction.tasks] or tree.tasks
    return [max(tasks, key=lambda task: (not task.merges, landed.get(task.id, 0)))]
