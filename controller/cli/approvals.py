"""Commands that answer what a run has put to a person."""

from typing import Annotated

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

app = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="As `maestro approvals` shows it, or its start.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Your answer or reason. It binds the run, as `tell` does.")]


@app.command()
def approvals(run: o.RunId = None, redis_url: o.RedisUrl = None, as_json: o.AsJson = False) -> None:
    """List what waits for a person, each with its exact diff.

    Example: maestro approvals
    """
    from controller.local.approval_prompt import as_text
    from controller.views.run_status import waiting_approvals

    with o.opened(run, redis_url) as board:
        waiting = waiting_approvals(board, board.run())
    if as_json:
        shown = {"id", "agent", "job", "question", "detail"}
        o.print_json({"run_id": board.run_id, "approvals": [each.model_dump(include=shown) for each in waiting]})
    else:
        print("\n\n".join(map(as_text, waiting)) or f"Nothing in run {board.run_id} waits for a person.")


@app.command()
def approve(id: Id, note: Note = "", redis_url: o.RedisUrl = None) -> None:
    """Allow one action that waits for a person.

    Example: maestro approve 3fa9
    """
    _decide(id, "APPROVED", note, redis_url)


@app.command()
def reject(id: Id, note: Note = "", redis_url: o.RedisUrl = None) -> None:
    """Refuse one action that waits for a person.

    Example: maestro reject 3fa9 --note "Add a new migration instead"
    """
    _decide(id, "REJECTED", note, redis_url)


def _decide(id: str, word: str, note: str, redis_url: str | None) -> None:
    from blackboard.model.jobs import PUSH, Approval, Decision
    from blackboard.server.connection import connect
    from blackboard.store.board import Blackboard, run_ids
    from controller.engine.stop_and_reopen import decide

    with connect(redis_url) as redis:
        boards = [Blackboard(redis, run_id) for run_id in run_ids(redis)]
        found = [(board, full) for board in boards for full in board.ids(Approval) if id and full.startswith(id)]
        if len(found) != 1:
            cause = "Several approvals start" if found else "No approval starts"
            raise UsageError(f"{cause} with {id!r}. `maestro approvals` shows those that wait.")
        board, full = found[0]
        board.write(lambda tx: decide(tx, full, Decision(word), note))
        waiting = board.run().resumes_at
        next_step = f" Go on with: maestro resume {board.run_id}" if waiting else ""
        if word == "APPROVED" and board.get(Approval, full).job == PUSH:
            next_step = f" Push with: maestro pr {board.run_id}"
        print(f"{word.capitalize()} {full}.{next_step}")
