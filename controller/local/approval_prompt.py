"""Puts a waiting run's questions to the person at the terminal."""

import select
import sys
from contextlib import suppress

from blackboard.errors import UsageError
from blackboard.model.jobs import Approval, Decision
from blackboard.model.run import State
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.engine.stop_and_reopen import decide, reopen
from controller.views.run_status import waiting_approvals
from controller.views.text.formatting import inert
from knowledge_sources.settings import PLANNER

_ANSWERS = {"y": Decision.APPROVED, "yes": Decision.APPROVED, "n": Decision.REJECTED, "no": Decision.REJECTED}


def as_text(approval: Approval) -> str:
    return inert(f"{approval.id}  {approval.agent} asks: {approval.question}\n\n{approval.detail}".rstrip())


def prompt_for_approvals(board: Blackboard) -> bool:
    """Show what waits, and return whether the run can go on. False at once where nobody is at a terminal."""
    if board.run().state is not State.WAITING or not (waiting := waiting_approvals(board, board.run())):
        return False
    at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    answered = False
    for approval in waiting:
        if board.run().state is not State.WAITING:
            break
        print(f"\n{as_text(approval)}", file=sys.stderr)
        answered |= at_terminal and _ask(board, approval)
    return answered and board.write(_go_on)


def _go_on(tx: Transaction) -> bool:
    """Reopen the run, unless somebody has cancelled it or taken it up since the question was put."""
    if tx.run().state is not State.WAITING:
        return False
    reopen(tx)
    return True


def _ask(board: Blackboard, approval: Approval) -> bool:
    """Whether it has been decided, here or from another terminal."""
    in_words = approval.agent == PLANNER
    decision = None  # the planner asks questions; all others, for leave
    prompt = "Your answer" if in_words else "Approve? [y]es or [n]o, with any note after it"
    while not decision:
        print(f"\n{prompt}, or [l]ater: ", end="", file=sys.stderr, flush=True)
        while not select.select([sys.stdin], [], [], 0.25)[0]:
            if (given := board.get(Approval, approval.id).decision) is not Decision.PENDING:
                print(f"{given.lower()} elsewhere.", file=sys.stderr)
                return True
            if board.run().state is not State.WAITING:
                print(file=sys.stderr)
                return False
        line = (sys.stdin.readline() or "later").strip()
        if line.lower() in ("l", "later"):
            return False
        word, _, note = line.partition(" ")
        decision = _ANSWERS.get(word.lower().rstrip(",:."))
        if in_words and line and (note or not decision):
            decision = Decision.APPROVED
            note = line
    with suppress(UsageError):  # somebody else was quicker
        board.write(lambda tx: decide(tx, approval.id, decision, note.strip()))
    return True
