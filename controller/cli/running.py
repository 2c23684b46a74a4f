"""Commands that start a run, or take one further."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

if TYPE_CHECKING:
    from blackboard.board import Blackboard
    from blackboard.transaction import Transaction
    from controller.local import LocalWorker

app = typer.Typer()


@app.command("submit", help="Hand a requirement to `maestro serve` and its workers, and print the run's id.")
@app.command("run")
def run(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The requirement.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", metavar="FILE", help="Read it from a file.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own plan; no planner is called.")] = None,
    repo: o.Repo = Path(),
    config: o.ConfigFile = None,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: .maestro/policy.yaml.")] = None,
    model: o.ModelName = None,
    api_base: o.ApiBase = None,
    workers: o.Workers = None,
    redis_url: o.RedisUrl = None,
    sandbox: o.SandboxKind = None,
    max_cost: o.MaxCost = None,
    include_dirty: Annotated[bool, typer.Option("--include-dirty", help="Start from uncommitted work too.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Take a requirement to a checked branch.

    Example: maestro run "Add order totals to the API" --repo shop --model anthropic/NAME
    """
    from blackboard.connection import connect
    from blackboard.documents import read_text
    from blackboard.run import SHARED_POOL
    from controller.config import load_policy, load_settings
    from controller.local import local_worker
    from controller.plans import read_plan
    from controller.submission import MAX_REQUIREMENT, Submission, new_run_id
    from controller.views.summary import summarise
    from harness.git.repository import Repository
    from harness.sandbox.kinds import open_sandbox

    if text and file:
        raise UsageError("Give the requirement as TEXT or as -f FILE, not both.")
    repository = Repository(repo)
    flags = {"model": model, "api_base": api_base, "workers": workers, "sandbox": sandbox, "max_cost": max_cost}
    settings, rules = load_settings(repository.root, config, **flags), load_policy(repository.root, policy)
    nodes, contracts = read_plan(plan, repository.root, settings.executors(rules))
    roots = "\n\n".join(node.description for node in nodes if not node.parent)
    requirement = (read_text(file, MAX_REQUIREMENT) if file else text or roots).strip()
    submission = Submission(repository, requirement, nodes, contracts, settings, rules, include_dirty)
    id = new_run_id()
    with connect(redis_url) as redis:
        if context.command.name == "submit":
            board = submission.create(redis, id, SHARED_POOL)
            _announce(board)
            o.print_json(summarise(board)) if as_json else print(id)
            return
        open_sandbox(settings.sandbox)
        with local_worker(id, settings.workers, redis_url) as worker:
            _see_through(submission.create(redis, id, pool=id), worker, as_json)


@app.command()
def resume(
    run: o.RunId = None,
    max_cost: o.MaxCost = None,
    workers: o.Workers = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Go on with a run that crashed, was interrupted or waits. No stored model reply is paid for again."""
    from controller.local import local_worker
    from controller.stopping import deliver, reopen
    from harness.exchange import Exchange

    def take_over(tx: "Transaction") -> None:
        stored = tx.run()
        if stored.state.stopped and not stored.resumes_at:
            return deliver(tx, Exchange(board, stored.base))
        stored.pool = stored.id
        stored.settings |= {name: value for name, value in {"max_cost": max_cost, "workers": workers}.items() if value}
        return reopen(tx)

    with o.opened(run, redis_url) as board:
        _await_controller(board)
        board.write(take_over)
        with local_worker(board.run_id, board.run().settings["workers"], redis_url) as worker:
            _see_through(board, worker, as_json)


def _await_controller(board: "Blackboard") -> None:
    """One that crashed holds its lease a little longer; one that lives keeps renewing it."""
    import time

    from blackboard.leases import LEASE_SECONDS, is_held
    from controller.loop import CONTROLLER

    deadline = time.monotonic() + LEASE_SECONDS + 1
    while is_held(board, CONTROLLER):
        if time.monotonic() > deadline:
            raise UsageError(f"Run {board.run_id} is being driven by another process. See `maestro status`.")
        time.sleep(0.1)


def _announce(board: "Blackboard") -> None:
    from controller.views.summary import left_out_notice

    stored = board.run()
    notices = [f"Run {stored.id} on {stored.repo}, from {stored.base[:12]}."]
    notices += [left_out_notice(stored.left_out)] * bool(stored.left_out)
    notices += ["No sandbox: agents' commands can reach all that you can."] * (stored.settings["sandbox"] == "none")
    print("\n".join(notices), file=sys.stderr)


def _see_through(board: "Blackboard", worker: "LocalWorker", as_json: bool) -> NoReturn:
    from controller.attending import attend
    from controller.local import carry_out
    from controller.views.progress import progress
    from controller.views.summary import as_message, summarise

    _announce(board)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            with progress(board, sys.stderr if as_json else sys.stdout) as watch:
                carry_out(board, worker, watch)
            if not attend(board):
                break
        summary = summarise(board)
    except KeyboardInterrupt:
        reason = f"Interrupted. Nothing is lost: `maestro resume {board.run_id}` goes on."
        summary = summarise(board) | {"reason": reason, "exit_code": 130}
    if as_json:
        o.print_json(summary)
    if not as_json or summary["exit_code"]:
        print(f"\n{as_message(summary)}", file=sys.stderr if as_json or summary["exit_code"] in (2, 3) else sys.stdout)
    raise typer.Exit(summary["exit_code"])


@app.command()
def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Option("--dir", help="Where to put the project. Default: a new one.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="MAESTRO_MODEL", help="Default: scripted.")
    ] = None,
    api_base: o.ApiBase = None,
    redis_url: o.RedisUrl = None,
    sandbox: o.SandboxKind = None,
    as_json: o.AsJson = False,
) -> None:
    """Run the main job on a small bundled project."""
    from controller.demo import REQUIREMENT, lay_out, model_for_demo

    project = lay_out(folder)
    with model_for_demo(model, api_base) as (model, api_base):
        flags = {"model": model, "api_base": api_base, "redis_url": redis_url, "sandbox": sandbox}
        run(context, REQUIREMENT, repo=project, as_json=as_json, **flags)  # type: ignore[arg-type]
