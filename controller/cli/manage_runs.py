"""Commands that stop a run, go back in it, repeat it, move it or delete it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli import options as o

if TYPE_CHECKING:
    from blackboard.store.board import Blackboard

app = typer.Typer()


@app.command()
def cancel(run: o.RunId = None, redis_url: o.RedisUrl = None, as_json: o.AsJson = False) -> None:
    """Stop a run and all that it started. `resume` can take it up again.

    Example: maestro cancel 3fa9c1
    """
    from controller.runs.cancel_and_resume import cancel_run

    with o.opened(run, redis_url) as board:
        cancel_run(board)
        _show(board, as_json)


@app.command()
def rollback(
    run: o.RunId = None,
    to: Annotated[
        int | None,
        typer.Option("--to", "--epoch", metavar="N", min=0, help="0 is the first plan. Default: undo one epoch."),
    ] = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Return a run, and its branch, to a committed epoch. `resume` goes on from there.

    Example: maestro rollback --to 2
    """
    from controller.runs.rollback import rewind

    with o.opened(run, redis_url) as board:
        rewind(board, to)
        _show(board, as_json)


@app.command()
def replay(run: o.RunId = None, redis_url: o.RedisUrl = None, as_json: o.AsJson = False) -> None:
    """Run a finished run again from its record, with no model. Exits 1, and names the step, if it goes otherwise.

    Example: maestro replay 3fa9c1
    """
    from controller.local.worker_process import LocalWorker

    with LocalWorker(redis_url) as worker, o.opened(run, redis_url) as original:
        from controller.local.foreground import run_in_foreground
        from controller.runs.replay import begin_replay
        from controller.runs.submission import new_run_id
        from knowledge_sources.settings import settings_of

        board = begin_replay(original, new_run_id())
        worker.assign(board.run_id, settings_of(board.run()).workers)
        raise typer.Exit(run_in_foreground(board, worker, as_json))


@app.command()
def export(
    run: o.RunId = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: RUN.zip.")] = None,
    redis_url: o.RedisUrl = None,
) -> None:
    """Write a whole run, with its code, to one file, and print the file's name.

    Example: maestro export 3fa9c1 -o run.zip
    """
    from controller.runs.export_import import export_run

    with o.opened(run, redis_url) as board:
        export_run(board, file := output or Path(f"{board.run_id}.zip"))
    print(file)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `export` wrote.")],
    repo: Annotated[Path | None, typer.Option(metavar="DIR", help="Your clone, which gets the branch.")] = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Take in a run that was exported on another machine.

    Example: maestro import run.zip --repo shop
    """
    from blackboard.server.connection import connect
    from controller.runs.export_import import borrowings, import_run
    from controller.views.text.formatting import inert
    from harness.git.repository import Repository

    root = Repository(repo).root if repo else None
    with connect(redis_url) as redis:
        board = import_run(redis, file, root)
        for notice in borrowings(board.run()):
            typer.echo(inert(notice), err=True)
        _show(board, as_json)


@app.command()
def prune(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Only this run, whatever its age.")] = None,
    older_than: Annotated[float, typer.Option(metavar="DAYS", min=0, help="Since its last event.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    redis_url: o.RedisUrl = None,
) -> None:
    """Delete old runs and spare checkouts. Branches stay in your repositories.

    Example: maestro prune --older-than 7
    """
    from blackboard.server.connection import connect
    from blackboard.store.board import Blackboard
    from controller.runs import cleanup

    with connect(redis_url) as redis:
        boards = [Blackboard.open(redis, run)] if run else cleanup.idle_runs(redis, older_than)
        for board in boards:
            if not dry_run:
                cleanup.prune(board)
            print(f"{'Would delete' if dry_run else 'Deleted'} {board.run_id}")
        if boards and not dry_run and not redis_url:
            cleanup.compact(redis)
    if not boards:
        print(f"No run has been idle for {older_than:g} days.")
    if not run and not dry_run:
        cleanup.prune_shelves(older_than)


def _show(board: "Blackboard", as_json: bool) -> None:
    from controller.views.run_status import as_message, summarise

    summary = summarise(board)
    o.print_json(summary) if as_json else print(as_message(summary))
    if board.run().delivery_error:
        raise typer.Exit(3)
