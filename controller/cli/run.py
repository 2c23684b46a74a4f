"""Commands that start a run, or take one further."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

app = typer.Typer()

_SUBMIT = """Hand a requirement to `maestro serve` and its workers, and print the run's id.

Example: maestro submit "Add order totals to the API" --repo shop --model anthropic/NAME
"""


@app.command("submit", help=_SUBMIT)
@app.command("run")
def run(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The requirement.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", metavar="FILE", help="Read it from a file.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own plan; no planner is called.")] = None,
    issue: Annotated[str | None, typer.Option(metavar="URL|NUMBER", help="Read it from an issue.")] = None,
    pr: o.OpenPullRequest = False,
    repo: o.Repo = Path(),
    config: o.ConfigFile = None,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: .maestro/policy.yaml.")] = None,
    model: o.ModelName = None,
    agent: o.AgentName = None,
    api_base: o.ApiBase = None,
    workers: o.Workers = None,
    redis_url: o.RedisUrl = None,
    sandbox: o.SandboxKind = None,
    max_cost: o.MaxCost = None,
    include_dirty: Annotated[bool, typer.Option("--include-dirty", help="Start from uncommitted work too.")] = False,
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Print a plan to edit and pass to --plan.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Take a requirement to a checked branch.

    Example: maestro run "Add order totals to the API" --repo shop --model anthropic/NAME
    """
    from controller.local.worker_process import LocalWorker

    if text and file:
        raise UsageError("Give the requirement as TEXT or as -f FILE, not both.")
    if pr and (plan_only or context.command.name == "submit"):
        raise UsageError("--pr needs a run that this command carries out. Use `maestro pr` once the run has stopped.")
    with ExitStack() as stack:
        worker: LocalWorker | None = None
        if context.command.name != "submit":
            worker = context.obj or stack.enter_context(LocalWorker(redis_url, warm=bool(model)))
            worker.redis_url = redis_url

        from blackboard.documents import read_text
        from blackboard.model.run import SHARED_POOL
        from blackboard.server.connection import connect
        from controller.config import load_policy, load_settings
        from controller.local.foreground import announce, run_in_foreground
        from controller.runs.plan_input import read_plan
        from controller.runs.submission import MAX_REQUIREMENT, Submission, new_run_id
        from controller.views.run_status import summarise
        from harness.git.repository import Repository
        from harness.sandbox.registry import open_sandbox

        repository = Repository(repo)
        flags = {"model": model, "api_base": api_base, "workers": workers, "sandbox": sandbox, "max_cost": max_cost}
        settings = load_settings(repository.root, config, preset=agent, **flags)
        rules = load_policy(repository.root, policy)
        tree, contracts = read_plan(plan, repository.root, settings.executors(rules))
        roots = "\n\n".join(root.description for root in tree if not root.parent)
        requirement = (read_text(file, MAX_REQUIREMENT) if file else text or "").strip()
        number = 0
        if issue is not None:
            from controller.forge.issues import read_issue

            number, requirement = read_issue(repository, issue, addition=requirement)
        submission = Submission(
            repository, requirement or roots.strip(), tree, contracts, settings, rules, include_dirty, plan_only, number
        )
        afterwards = o.pull_request_step(pr, repository.root)
        id = new_run_id()
        if worker:
            worker.assign(id, settings.workers, warm=bool(submission.agents_with_models()))
            open_sandbox(settings.sandbox)
        board = submission.create(stack.enter_context(connect(redis_url)), id, id if worker else SHARED_POOL)
        if worker:
            raise typer.Exit(run_in_foreground(board, worker, as_json, lambda: afterwards(board)))
        announce(board)
        o.print_json(summarise(board)) if as_json else print(id)


@app.command()
def resume(
    run: o.RunId = None,
    max_cost: o.MaxCost = None,
    workers: o.Workers = None,
    repo: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the repository is, if it has moved.")] = None,
    redis_url: o.RedisUrl = None,
    wish: Annotated[int | None, typer.Option(hidden=True)] = None,  # from `start_in_background`
    as_json: o.AsJson = False,
) -> None:
    """Go on with a run that crashed, was interrupted or waits. No stored model reply is paid for again.

    A submitted run stays with its server: this follows it to its end, and then fetches its branch.

    Example: maestro resume --max-cost 20
    """
    from controller.local.worker_process import LocalWorker

    with LocalWorker(redis_url) as worker, o.opened(run, redis_url) as board:
        from controller.config import changes_on_resume
        from controller.local.foreground import resume_with, run_in_background, run_in_foreground
        from controller.runs.cancel_and_resume import follow_repository

        if wish is not None:
            run_in_background(board, worker, wish)
            return
        if repo:
            follow_repository(board, repo)
        settings = changes_on_resume(board.run(), max_cost=max_cost, workers=workers)
        raise typer.Exit(run_in_foreground(board, resume_with(board, worker, settings), as_json))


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
    """Run the main job on a small bundled project.

    Example: maestro demo --dir shop
    """
    from controller.demo import REQUIREMENT, lay_out, model_for_demo, write_report

    project = lay_out(folder)
    with model_for_demo(model, api_base) as (model, api_base):
        flags = {"model": model, "api_base": api_base, "redis_url": redis_url, "sandbox": sandbox}
        try:
            run(context, REQUIREMENT, repo=project, as_json=as_json, **flags)  # type: ignore[arg-type]
        except typer.Exit as ended:
            if ended.exit_code == 0:
                write_report(project, redis_url)
            raise
