"""Puts a waiting run's questions to the person at the terminal."""

import select
import sys
from contextlib import suppress

from blackboard.board import Blackboard
from blackboard.errors import UsageError
from blackboard.jobs import Approval, Decision
from blackboard.run import State
from blackboard.transaction import Reader
from controller.stopping import decide, reopen
from controller.views.text import inert

_ANSWERS = {"y": Decision.APPROVED, "yes": Decision.APPROVED, "n": Decision.REJECTED, "no": Decision.REJECTED}


def pending(reader: Reader) -> list[Approval]:
    """What waits for a person, oldest first."""
    return [approval for approval in reader.all(Approval) if approval.decision is Decision.PENDING]


def as_text(approval: Approval) -> str:
    return inert(f"{approval.id}  {approval.agent} asks: {approval.question}\n\n{approval.detail}".rstrip())


def attend(board: Blackboard) -> bool:
    """Show what waits, and return whether the run can go on. False at once where nobody is at a terminal."""
    if board.run().state is not State.WAITING or not (waiting := pending(board)):
        return False
    at_terminal, answered = sys.stdin.isatty() and sys.stderr.isatty(), False
    for approval in waiting:
        print(f"\n{as_text(approval)}", file=sys.stderr)
        answered |= at_terminal and _ask(board, approval.id)
    if answered:
        board.write(reopen)
    return answered


def _ask(board: Blackboard, id: str) -> bool:
    """Whether it has been decided, here or from another terminal."""
    while True:
        print("\nApprove? [y]es, [n]o, each with any note after it, or [l]ater: ", end="", file=sys.stderr, flush=True)
        while not select.select([sys.stdin], [], [], 0.25)[0]:
            if (decision := board.get(Approval, id).decision) is not Decision.PENDING:
                print(f"{decision.lower()} elsewhere.", file=sys.stderr)
                return True
        word, _, note = (sys.stdin.readline() or "later").strip().partition(" ")
        if (word := word.lower().rstrip(",:.")) in ("l", "later"):
            return False
        if word in _ANSWERS:
            break
    with suppress(UsageError):  # somebody else was quicker
        board.write(lambda tx: decide(tx, id, _ANSWERS[word], note.strip()))
    return True
