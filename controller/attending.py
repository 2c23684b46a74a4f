"""Puts a waiting run's questions to the person at the terminal."""

import sys

import typer

from blackboard.board import Blackboard
from blackboard.jobs import Approval, Decision
from blackboard.run import State
from controller.stopping import decide, reopen
from controller.views.text import inert


def attend(board: Blackboard) -> bool:
    """Whether the run can go on. False at once where nobody is at a terminal."""
    pending = [approval for approval in board.all(Approval) if approval.decision is Decision.PENDING]
    if board.run().state is not State.WAITING or not pending or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    first = pending[0]
    print(inert(f"\n{first.detail}\n\n{first.agent} asks: {first.question}"), file=sys.stderr)
    decision = Decision.APPROVED if typer.confirm("Approve?", err=True) else Decision.REJECTED
    board.write(lambda tx: decide(tx, first.id, decision))
    board.write(reopen)
    return True
