"""Contract-Bench: compare Maestro with one agent, and with agents that chat."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import typer

from blackboard.errors import InfrastructureError, UsageError, suggestion
from controller.cli import options as o

app = typer.Typer()
bench = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(bench, name="bench", help="Compare Maestro with one agent, and with agents that chat.")

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[TASK]...", help="Ids, or quick, real, easy, medium, hard. Default: all.")
]
Suite = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of tasks. Default: Contract-Bench.")]
Results = Annotated[Path, typer.Option(metavar="DIR", help="Where the results are kept.")]
NewSuite = Annotated[Path, typer.Option(metavar="DIR", help="Where the tasks are written.")]
Folders = Annotated[int, typer.Option(metavar="N", min=1, help="The source files lie in at least so many folders.")]
Clones = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Holds each clone, as OWNER__NAME. Default: clone what is needed.")
]
Pip = Annotated[list[str] | None, typer.Option(metavar="PACKAGE", help="In place of what it declares. Repeatable.")]

_RESULTS = Path("bench-results")


@bench.command("list")
def list_tasks(names: Names = None, suite: Suite = None, as_json: o.AsJson = False) -> None:
    """Show the tasks.

    Example: maestro bench list hard
    """
    from bench.contract_bench.task import load_tasks
    from controller.views.text.formatting import inert

    shown = {"difficulty", "title", "languages", "changes_interface", "crosses"}
    tasks = [
        {"id": task.id, "tier": task.tier, **task.manifest.model_dump(include=shown)}
        for task in load_tasks(suite, names or [])
    ]
    if as_json:
        return o.print_json({"tasks": tasks})
    width = max(len(task["id"]) for task in tasks)
    for task in tasks:
        traits = ", ".join(task["languages"])
        if task["changes_interface"]:
            traits += ", changes an interface"
        if task["crosses"]:
            traits += f", crosses a {task['crosses']}"
        print(inert(f"{task['id']:<{width}}  {task['tier']:<5}  {task['difficulty']:<6}  {task['title']} ({traits})"))
    return None


@bench.command()
def verify(
    names: Names = None,
    suite: Suite = None,
    clones: Clones = None,
    sandbox: o.SandboxKind = None,
    as_json: o.AsJson = False,
) -> None:
    """Show twice that each task's start fails and its reference passes, and that a planted mismatch fails.

    Example: maestro bench verify easy
    """
    from bench.contract_bench.task import load_tasks
    from bench.contract_bench.verification import verify_all
    from controller.views.text.formatting import inert

    tasks = load_tasks(suite, names or [], clones)
    checked = []
    width = max(len(task.id) for task in tasks)
    for each in verify_all(tasks, sandbox or "auto"):
        checked.append(each)
        print(inert(f"{each.id:<{width}}  {each}"), file=sys.stderr if as_json else sys.stdout, flush=True)
    valid = sum(each.valid for each in checked)
    if as_json:
        o.print_json({"passed": valid == len(tasks), "tasks": [each.model_dump() for each in checked]})
    else:
        print(f"{valid} of {len(tasks)} tasks are valid.")
    raise typer.Exit(0 if valid == len(tasks) else 1)


@bench.command()
def run(
    names: Names = None,
    suite: Suite = None,
    clones: Clones = None,
    results: Results = _RESULTS,
    systems: Annotated[str, typer.Option(metavar="a,b", help="Names of systems, or all.")] = "maestro,single",
    policies: Annotated[str, typer.Option(metavar="a,b", help="For Maestro: strict, default, loose.")] = "default",
    model: o.ModelName = None,
    api_base: o.ApiBase = None,
    scripted: Annotated[bool, typer.Option("--scripted", help="Play the references, to test the machinery.")] = False,
    repeats: Annotated[int, typer.Option(metavar="N", min=1, help="Trials of each system on each task.")] = 1,
    minutes: Annotated[float, typer.Option(metavar="N", min=0.01, help="The time limit of one trial.")] = 30,
    tokens: Annotated[int, typer.Option(metavar="N", min=1, help="The token limit of one trial.")] = 3_000_000,
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="For all trials in --results.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings for all systems.")] = None,
    sandbox: o.SandboxKind = None,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Run systems on tasks. The same command again goes on where it stopped.

    Example: maestro bench run easy --systems all --model anthropic/NAME --max-cost 20
    """
    from bench.contract_bench.campaign import Campaign
    from bench.contract_bench.results import TrialLimits
    from bench.contract_bench.systems import POLICIES, SYSTEMS
    from bench.contract_bench.task import BUNDLED, load_tasks
    from controller.config import load_settings
    from controller.demo.scripted_model import MODEL
    from controller.views.text.formatting import inert

    if scripted and (model or api_base):
        raise UsageError("Give --scripted or --model, not both.")
    flags = {"model": model, "api_base": api_base, "sandbox": sandbox, "max_cost": max_cost}
    settings = load_settings(BUNDLED, config, **flags)
    if scripted:
        settings.model = MODEL
        settings.api_base = ""
        os.environ["OPENAI_API_KEY"] = "scripted"
    if not settings.model:
        raise UsageError("Give --model any litellm name, such as anthropic/NAME, or --scripted to test the machinery.")
    if any(agent.model or agent.command for agent in settings.agents.values()):
        raise UsageError("Systems are compared on one model. Remove `model` and `command` from the config's agents.")
    os.environ["MAESTRO_REDIS_URL"] = redis_url or ""  # for each trial's process
    chosen = _picked(systems, SYSTEMS, "system"), _picked(policies, POLICIES, "policy")
    limits = TrialLimits(minutes=minutes, tokens=tokens)
    done = []
    campaign = Campaign(results, load_tasks(suite, names or [], clones), *chosen, repeats, limits, settings)
    for result in campaign.run(redis_url):
        done.append(result)
        print(inert(str(result)), file=sys.stderr if as_json else sys.stdout, flush=True)
    if unfinished := sum(not result.score for result in done):
        raise InfrastructureError(f"{unfinished} of {len(done)} trials did not finish. The same command repeats them.")
    if as_json:
        o.print_json({"results": [result.model_dump() for result in done]})


@bench.command()
def report(results: Results = _RESULTS, as_json: o.AsJson = False) -> None:
    """Compare the systems, by difficulty and with confidence intervals. Plots are written beside the results.

    Example: maestro bench report --results bench-results
    """
    from bench.contract_bench.reporting.plots import plot
    from bench.contract_bench.reporting.report import compare
    from bench.contract_bench.results import load_results
    from controller.views.text.formatting import inert

    if not (comparisons := compare(load_results(results))):
        raise UsageError(f"There are no finished trials in {results}. Make some with `maestro bench run`.")
    for number, comparison in enumerate(comparisons, 1):
        (file := results / f"plot-{number}.svg").write_text(plot(comparison), encoding="utf-8")
        if not as_json:
            print(inert(f"{comparison.as_markdown()}\n\nPlot: {file}\n"))
    if as_json:
        o.print_json({"comparisons": [comparison.model_dump() for comparison in comparisons]})


@bench.command()
def mine(
    repo: Annotated[Path, typer.Argument(metavar="REPO", help="A clone of a Python or Node project.")],
    suite: NewSuite,
    count: Annotated[int, typer.Option(metavar="N", min=1, help="Stop at so many tasks.")] = 10,
    depth: Annotated[int, typer.Option(metavar="N", min=1, help="How many commits to look through.")] = 1000,
    commit: Annotated[list[str] | None, typer.Option(metavar="REV", help="Try only this one. Repeatable.")] = None,
    address: Annotated[str, typer.Option(metavar="URL", help="Record this in place of the clone's path.")] = "",
    folders: Folders = 2,
    pip: Pip = None,
    sandbox: o.SandboxKind = None,
) -> None:
    """Make tasks of commits that change three or more source files, and whose tests fail before and pass after.

    Example: maestro bench mine ../sqlparse --suite mined
    """
    from bench.contract_bench.mining.miner import Miner
    from bench.contract_bench.task import ADDRESS

    if not re.fullmatch(ADDRESS, address):
        raise UsageError(f"--address is a URL that git can clone, such as https://HOST/OWNER/NAME, not {address!r}.")
    miner = Miner(repo.resolve(), suite.resolve(), pip or [], folders, sandbox or "auto", address)
    _tell(miner.mine(miner.named(commit) if commit else miner.latest(depth)), suite, len(commit or []) or count)


@bench.command()
def load(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .parquet, .json or .jsonl file, or a folder.")],
    suite: NewSuite,
    clones: Clones = None,
    count: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop at so many tasks.")] = None,
    folders: Folders = 2,
    pip: Pip = None,
) -> None:
    """Make tasks of the instances of SWE-bench, its Pro or SWE-EVO that touch three source files across modules.

    Example: maestro bench load test.parquet --suite swe-multi --count 50
    """
    from bench.contract_bench.mining.instances import read_instances
    from bench.contract_bench.mining.swebench import load

    instances = read_instances(file)
    _tell(load(instances, clones.resolve() if clones else None, suite.resolve(), pip or [], folders), suite, count or 0)


@bench.command()
def predictions(
    results: Results = _RESULTS,
    pro: Annotated[bool, typer.Option("--pro", help="In the form that SWE-bench Pro's harness takes.")] = False,
) -> None:
    """Write each system's patches in the form that SWE-bench's harness takes, and print the files' names.

    Example: maestro bench predictions --results swe-results
    """
    from bench.contract_bench.mining.swebench import write_predictions
    from bench.contract_bench.results import load_results

    if not (files := write_predictions(load_results(results), results, pro)):
        raise UsageError(f"There are no finished trials in {results}. Make some with `maestro bench run`.")
    print(*files, sep="\n")


def _tell(candidates: Iterable[tuple[str, str]], suite: Path, enough: int = 0) -> None:
    from controller.views.text.formatting import inert

    kept = 0
    for id, why in candidates:
        print(inert(f"{id}: {f'dropped: {why}' if why else 'kept'}"), flush=True)
        if not why and (kept := kept + 1) == enough:
            break
    print(f"Tasks kept in {suite}: {kept}.")
    raise typer.Exit(0 if kept else 1)


def _picked(listed: str, known: Collection[str], kind: str) -> list[str]:
    names = list(known) if listed == "all" else [name.strip() for name in listed.split(",")]
    for name in names:
        if name not in known:
            raise UsageError(f"There is no {kind} {name!r}. {suggestion(name, known)}")
    return list(dict.fromkeys(names))
