"""Commands that correct a run, ask it for more, and take it to a merged pull request."""

from pathlib import Path
from typing import Annotated

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

app = typer.Typer()

TotalCost = Annotated[float | None, typer.Option(metavar="USD", help="The cap for all rounds of the run.")]


@app.command()
def tell(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The instruction.")],
    run: o.RunOption = None,
    task: Annotated[str, typer.Option(metavar="ID", help="The task that it is for, even a finished one.")] = "",
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Give a run under way an instruction, which binds as its requirement does.

    Example: maestro tell "Round totals down, not to the nearest cent" --task T1
    """
    from controller.steering.tell import tell
    from controller.views.run_status import summarise

    with o.opened(run, redis_url) as board:
        board.write(lambda tx: tell(tx, text, task))
        summary = summarise(board)
    if as_json:
        o.print_json(summary)
    elif summary["state"].stopped or summary["stalled"]:
        print(f"Told run {board.run_id}, which is not going on. Go on with: maestro resume {board.run_id}")
    else:
        print(f"Told run {board.run_id}.")


@app.command("continue")
def continue_(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What more to do, or your advice.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", metavar="FILE", help="Read it from a file.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own tasks; no planner is called.")] = None,
    run: o.RunOption = None,
    pr: o.OpenPullRequest = False,
    max_cost: TotalCost = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Ask a run that has ended for more, on the same branch and with the same settings.

    Example: maestro continue "Also show the total in the order list"
    """
    from controller.local.worker_process import LocalWorker

    if text and file:
        raise UsageError("Give the request as TEXT or as -f FILE, not both.")
    with LocalWorker(redis_url) as worker, o.opened(run, redis_url) as board:
        from blackboard.documents import read_text
        from controller.local.foreground import resume_with, run_in_foreground
        from controller.runs.plan_input import read_plan_file
        from controller.runs.submission import MAX_REQUIREMENT
        from controller.steering.continuation import continue_run, request_of
        from controller.steering.reopening import settings_for_round
        from knowledge_sources.settings import policy_of, settings_of

        stored = board.run()
        agents = settings_of(stored).executors(policy_of(stored))
        tasks, contracts = read_plan_file(plan, agents, list(board.tree())) if plan else ([], [])
        request = request_of(read_text(file, MAX_REQUIREMENT) if file else text or "", tasks, contracts)
        settings = settings_for_round(board, max_cost)
        afterwards = o.pull_request_step(pr, Path(stored.repo), stored.base_branch)
        continue_run(board, request)
        driver = resume_with(board, worker, settings)
        raise typer.Exit(run_in_foreground(board, driver, as_json, lambda: afterwards(board)))


@app.command()
def update(
    run: o.RunId = None,
    source: Annotated[
        str, typer.Option("--from", metavar="REV", help="Default: the branch that the run started from.")
    ] = "",
    pr: o.OpenPullRequest = False,
    max_cost: TotalCost = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Merge the moved base into a run's branch, resolve conflicts, and judge it again.

    Example: maestro update --from origin/main
    """
    from controller.local.worker_process import LocalWorker

    with LocalWorker(redis_url) as worker, o.opened(run, redis_url) as board:
        from controller.local.foreground import resume_with, run_in_foreground
        from controller.steering.merge_moved_base import update_run
        from controller.steering.reopening import settings_for_round

        stored = board.run()
        settings = settings_for_round(board, max_cost)
        afterwards = o.pull_request_step(pr, Path(stored.repo), stored.base_branch)
        if not update_run(board, source):
            typer.echo(f"{stored.branch} is up to date, so there is nothing to merge.", err=True)
        driver = resume_with(board, worker, settings)
        raise typer.Exit(run_in_foreground(board, driver, as_json, lambda: afterwards(board)))


@app.command()
def pr(
    run: o.RunId = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Deal with review comments, failed checks and a moved base, until merged.")
    ] = False,
    max_rounds: Annotated[int, typer.Option(metavar="N", min=0, help="The most that --follow ever starts.")] = 10,
    max_cost: TotalCost = None,
    interval: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, max=86400, help="Between looks.")] = 30,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Push a run's branch, and open or update its pull request. A run that is not DONE gets a draft.

    Example: maestro pr --follow --max-cost 10
    """
    import sys

    from controller.forge.follower import Follower
    from controller.forge.pull_request import publish, remote_of
    from controller.views.run_status import summarise
    from controller.views.text.formatting import inert

    if max_cost is not None and not follow:
        raise UsageError("--max-cost needs --follow, as nothing is spent without it.")
    with o.opened(run, redis_url) as board:
        remote = remote_of(board.run())
        if follow:
            stream = sys.stderr if as_json else sys.stdout
            said, code = Follower(board, remote, redis_url, max_rounds, max_cost, interval, stream).follow()
        else:
            said = publish(board, remote).url
            code = 0
        o.print_json(summarise(board) | {"outcome": said, "exit_code": code}) if as_json else print(inert(said))
    raise typer.Exit(code)
