"""Commands that show a run."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

app = typer.Typer()


@app.command()
def runs(
    limit: Annotated[int, typer.Option("--limit", "-n", metavar="N", min=1, help="How many to list.")] = 20,
    grep: Annotated[str, typer.Option(metavar="TEXT", help="Only those whose requirement or id has these words.")] = "",
    state: Annotated[str, typer.Option(metavar="NAME", help="Only these, such as done, failed or cancelled.")] = "",
    repo: Annotated[Path | None, typer.Option(metavar="DIR", help="Only those on this repository.")] = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """List the runs, newest first.

    Example: maestro runs --state failed --grep totals
    """
    from blackboard.server.connection import connect
    from controller.views.run_list import Search, recent_runs, runs_table

    search = Search(grep, state, str(repo.resolve()) if repo else "")
    with connect(redis_url) as redis:
        rows = recent_runs(redis, limit, search)
    o.print_json({"runs": rows}) if as_json else print(runs_table(rows, search))


@app.command()
def status(
    run: o.RunId = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Follow it to its end, and exit as it does.")] = False,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Show what is done, what is stuck, and what needs you.

    Example: maestro status --watch
    """
    from controller.views.run_status import as_message, summarise

    with o.opened(run, redis_url) as board:
        if watch:
            from controller.views.live_progress import follow

            follow(board, sys.stderr if as_json else sys.stdout)
        summary = summarise(board)
    o.print_json(summary) if as_json else print(as_message(summary))
    raise typer.Exit(summary["exit_code"] if watch else 0)


@app.command()
def log(
    run: o.RunId = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run stops.")] = False,
    agent: Annotated[str, typer.Option(metavar="NAME", help="Only this agent's entries.")] = "",
    task: Annotated[str, typer.Option(metavar="ID", help="Only those about this task.")] = "",
    types: Annotated[str, typer.Option("--type", metavar="a,b", help="Only these, such as CODE_WRITE or gate.")] = "",
    grep: Annotated[str, typer.Option(metavar="TEXT", help="Only those that hold this text.")] = "",
    problems: Annotated[bool, typer.Option("--problems", help="Only failures, refusals and rollbacks.")] = False,
    tail: Annotated[int | None, typer.Option("--tail", "-n", metavar="N", min=0, help="Only the last N.")] = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Show a run's execution log.

    Example: maestro log --follow --agent backend --type code,command
    """
    from controller.views.log_pages import Filter, entries, event_line

    wanted = Filter(agent, [name.strip() for name in types.split(",") if name.strip()], task, grep, problems)
    with o.opened(run, redis_url) as board:
        events = entries(board, wanted, tail, follow)
        if not as_json:
            for event in events:
                print(event_line(event), flush=follow)
        elif follow:  # still one document, but written as it grows
            print(f'{{"run_id": {json.dumps(board.run_id)}, "events": [')
            for number, event in enumerate(events):
                separator = ", " if number else ""
                print(separator + json.dumps(event.model_dump()), flush=True)
            print("]}")
        else:
            o.print_json({"run_id": board.run_id, "events": [event.model_dump() for event in events]})


@app.command()
def show(
    name: Annotated[str, typer.Argument(metavar="ID", help="Its id or name, or the start of that.")],
    run: o.RunOption = None,
    transcript: Annotated[bool, typer.Option("--transcript", help="With all that its model saw and said.")] = False,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Show a task, attempt, contract, agent or approval.

    Example: maestro show T2 --transcript
    """
    from controller.views.show_details import as_text, details

    with o.opened(run, redis_url) as board:
        found = details(board, name, transcript)
    o.print_json(found) if as_json else print(as_text(found))


@app.command()
def diff(
    run: o.RunId = None,
    epoch: Annotated[int | None, typer.Option(metavar="N", help="Only this epoch's, landed or not.")] = None,
    task: Annotated[str, typer.Option(metavar="ID", help="Only this attempt's, or this task's latest.")] = "",
    stat: Annotated[bool, typer.Option("--stat", help="Only the names of the files, with line counts.")] = False,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Show the code that a run has changed, and then what is held for your approval.

    Example: maestro diff --task T2-a1
    """
    from controller.views.diffs import as_text, attempt_named, changes

    if task and epoch is not None:
        raise UsageError("Give --epoch or --task, not both.")
    with o.opened(run, redis_url) as board:
        changed = changes(board, epoch, task and attempt_named(board, task))
    if as_json:
        o.print_json(changed)
    elif text := as_text(changed, stat):
        print(text)
    else:
        print("Nothing has changed.", file=sys.stderr)


@app.command()
def report(
    run: o.RunId = None,
    html: Annotated[bool, typer.Option("--html", help="One HTML file that needs no other. Default: Markdown.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here; FILE.html implies --html.")
    ] = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Write up a run, with its evidence, for a pull request.

    Example: maestro report -o report.html
    """
    from controller.views import report as reports

    with o.opened(run, redis_url) as board:
        facts = reports.report(board)
    if as_json:
        text = json.dumps(facts, indent=2) + "\n"
    else:
        text = reports.as_html(facts) if html or (output and output.suffix == ".html") else reports.as_markdown(facts)
    if not output:
        return print(text, end="")
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from error
    return None
