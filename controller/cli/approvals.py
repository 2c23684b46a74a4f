"""Commands that answer what a run has put to a person."""

from typing import Annotated

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

app = typer.Typer()


@app.command("reject", help="Refuse an action that waits for a person.")
@app.command("approve")
def decide(
    context: typer.Context,
    id: Annotated[str, typer.Argument(help="As `maestro status` shows it.")],
    note: Annotated[str, typer.Option(help="Your answer or reason, which the agent is told.")] = "",
    redis_url: o.RedisUrl = None,
) -> None:
    """Allow one action that waits for a person."""
    from blackboard.board import Blackboard, run_ids
    from blackboard.connection import connect
    from blackboard.jobs import Approval, Decision
    from blackboard.run import State
    from controller import stopping

    decision = Decision.APPROVED if context.command.name == "approve" else Decision.REJECTED
    with connect(redis_url) as redis:
        boards = [Blackboard(redis, run_id) for run_id in run_ids(redis)]
        found = [(board, full) for board in boards for full in board.ids(Approval) if full.startswith(id)]
        if len(found) != 1:
            raise UsageError(f"{len(found)} approvals start with {id!r}. `maestro status` shows those that wait.")
        board, full = found[0]
        board.write(lambda tx: stopping.decide(tx, full, decision, note))
        waiting = board.run().state is State.WAITING
        print(f"{decision.capitalize()} {full}." + f" Go on with: maestro resume {board.run_id}" * waiting)
