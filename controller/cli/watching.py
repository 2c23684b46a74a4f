"""Commands that show a run."""

import typer

from controller.cli import options as o

app = typer.Typer()


@app.command()
def status(run: o.RunId = None, redis_url: o.RedisUrl = None, as_json: o.AsJson = False) -> None:
    """Show a run's phase, tasks and spending."""
    from controller.views.summary import as_message, summarise

    with o.opened(run, redis_url) as board:
        summary = summarise(board)
    o.print_json(summary) if as_json else print(as_message(summary))


@app.command()
def log(run: o.RunId = None, redis_url: o.RedisUrl = None, as_json: o.AsJson = False) -> None:
    """Show a run's execution log."""
    from controller.views.log import event_line

    with o.opened(run, redis_url) as board:
        events = board.events()
    if as_json:
        o.print_json({"run_id": board.run_id, "events": [event.model_dump() for event in events]})
    else:
        print("\n".join(map(event_line, events)))
