"""The gates on their own, with no Redis and no model."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blackboard.errors import UsageError
from controller.cli import options as o

if TYPE_CHECKING:
    from gates.core.result import Finding, GateResult
    from harness.git.repository import Repository

app = typer.Typer()
secretscan = typer.Typer(name="secretscan", help="Manage the secret scan's baseline.", no_args_is_help=True)
app.add_typer(secretscan)

Base = Annotated[str | None, typer.Option(metavar="REV", help="Judge only what is new since this commit.")]

_SHOWN = 20


@app.command()
def gates(
    repo: o.Repo = Path(),
    base: Base = None,
    staged: Annotated[bool, typer.Option("--staged", help="Judge the index, by default against HEAD.")] = False,
    prove: Annotated[bool, typer.Option("--prove", help="Ask whether the tests prove the change.")] = False,
    only: Annotated[str | None, typer.Option(metavar="a,b", help="Run just these gates, even if they are off.")] = None,
    changes_tests: Annotated[str, typer.Option(metavar="a,b", help="Tests or files that may be weakened.")] = "",
    keeps_behaviour: Annotated[
        bool, typer.Option("--keeps-behaviour", help="For --prove: no test could tell.")
    ] = False,
    only_tests: Annotated[bool, typer.Option("--only-tests", help="For --prove: it adds tests and no code.")] = False,
    sandbox: Annotated[str, typer.Option(metavar="auto|bwrap|docker|none", help="What confines commands.")] = "none",
    env: Annotated[str, typer.Option(metavar="A,B", help="Variables to pass on to the project's commands.")] = "",
    install: Annotated[
        bool, typer.Option("--install", help="Install missing dependencies, outside your tree.")
    ] = False,
    config: o.ConfigFile = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Check again what has passed before.")] = False,
    as_json: o.AsJson = False,
    as_sarif: Annotated[bool, typer.Option("--sarif", help="Print one SARIF 2.1.0 document.")] = False,
) -> None:
    """Check the work tree, untracked files included, or with --staged what is about to be committed.

    Example: maestro gates --base origin/main --only lint,secretscan
    """
    from blackboard.home import home_folder
    from controller.config import check_gates, load_policy, load_settings
    from controller.runs.saved_contracts import registry_terms
    from gates.checks.proof.gate import PROOF
    from gates.core.progress import showing_progress
    from gates.pipeline import gates_that_are_on, run_gates
    from gates.sarif import sarif
    from gates.worktree import worktree_context
    from harness.git.patterns import valid_pattern
    from harness.git.repository import Repository
    from harness.policy.gate_network import hosts_for_gates
    from harness.sandbox.registry import open_sandbox

    if as_json and as_sarif:
        raise UsageError("--json and --sarif both print to standard output. Give one of them.")
    if prove and base is None and not staged:
        raise UsageError("--prove compares with a base. Give one, as in --base main.")
    repository = Repository(repo)
    chosen = None if only is None else _names(only) or [""]
    check_gates(chosen or [], "--only")
    try:
        allowed = [valid_pattern(name) for name in _names(changes_tests)]
    except ValueError as error:
        raise UsageError(f"--changes-tests: {error}.") from error
    if unset := [name for name in _names(env) if name not in os.environ]:
        raise UsageError(f"--env takes the names of variables that are set, and {unset[0].partition('=')[0]} is not.")
    variables = {name: os.environ[name] for name in _names(env)}
    commit = _base_commit(repository, "HEAD" if staged and base is None else base)
    settings = load_settings(repository.root, config)
    remember = None if no_cache else home_folder("gates")
    confinement = open_sandbox(sandbox)
    wanted = settings if install else None
    policy = load_policy(repository.root, None)
    with worktree_context(
        repository,
        commit,
        settings.qa_gates,
        confinement,
        remember,
        variables,
        wanted,
        config=settings,
        hosts=hosts_for_gates(policy, settings.executors(policy)),
        staged=staged,
    ) as ctx:
        ctx.changes_tests = allowed
        ctx.contracts = registry_terms(repository, commit)
        ctx.proving = prove
        ctx.keeps_behaviour = keeps_behaviour
        ctx.only_tests = only_tests
        if prove:
            chosen = [*(chosen or gates_that_are_on(ctx)), PROOF]
        files = ctx.head.file_set
        with showing_progress(ctx):
            results = run_gates(ctx, chosen)
    passed = not any(result.blocks for result in results)
    if as_json:
        o.print_json({"passed": passed, "gates": [result.model_dump() for result in results]})
    elif as_sarif:
        o.print_json(sarif(results, files))
    else:
        _show(results)
    raise typer.Exit(0 if passed else 1)


@secretscan.command()
def baseline(repo: o.Repo = Path(), config: o.ConfigFile = None) -> None:
    """Accept the secrets that the work tree holds today, by their fingerprints.

    Example: maestro secretscan baseline --repo .
    """
    from controller.config import read_settings
    from controller.views.text.formatting import inert
    from gates.checks.secrets.baseline import BASELINE_FILE, Accepted, Baseline, fingerprint
    from gates.checks.secrets.gate import secrets
    from gates.core.result import counted
    from gates.worktree import worktree_context
    from harness.git.repository import Repository
    from harness.sandbox.registry import open_sandbox

    repository = Repository(repo)
    settings = read_settings(repository.root, config).qa_gates  # without the old baseline, which may be damaged
    with worktree_context(repository, None, settings, open_sandbox("none")) as ctx:
        found = dict.fromkeys((path, secret.kind, secret.value) for path, secret in secrets(ctx, []))
    accepted = [Accepted(path=path, kind=kind, fingerprint=fingerprint(value)) for path, kind, value in found]
    file = repository.root / BASELINE_FILE
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(Baseline(findings=accepted).model_dump(), indent=2) + "\n")
    for each in accepted:
        print(inert(f"{each.path}: {each.kind}"))
    print(f"Accepted {counted(len(accepted), 'finding')} in {BASELINE_FILE}.")
    if not settings.secretscan_baseline_enabled:
        print("It counts once the config has `qa_gates: {secretscan_baseline_enabled: true}`.")


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]


def _base_commit(repository: "Repository", base: str | None) -> str | None:
    """Where the work left `base`. What has landed there since is not something that this change undid."""
    head = repository.resolve("HEAD")
    if base is None or (base == "HEAD" and not head):  # a hook also runs for the first commit
        return None
    if not (commit := repository.resolve(base)):
        raise UsageError(f"--base {base} is no commit of {repository.root}.")
    related = head and commit != head and repository.git.succeeds("merge-base", commit, head)
    return repository.git("merge-base", commit, "HEAD") if related else commit


def _show(results: list["GateResult"]) -> None:
    from controller.views.text.formatting import inert
    from gates.checks.proof.gate import ProofResult

    for result in results:
        cached = " (cached)" if result.cached else ""
        lines = [f"{result.status:<8}{result.name:<21}{result.details}{cached}".rstrip()]
        lines += _first([_placed(each, each.message.replace("\n", "\n        ")) for each in result.findings])
        lines += _first([_placed(each, each.message.partition("\n")[0]) for each in result.known], "(not new) ")
        unsaid = [part for part in result.unchecked if (part.partition(": ")[2] or part) not in result.details]
        lines += _first(unsaid, "not checked: ")
        if isinstance(result, ProofResult):
            lines += _first(result.proof, "proved by ")
            lines += _first(result.unproven, "unproven: ")
            lines += _first(result.untested_functions, "no test depends on ")
            lines += _first([f"{each.id} {each.what}" for each in result.changed_expectations], "changed: ")
        print(inert("\n".join(lines)))


def _placed(finding: "Finding", message: str) -> str:
    place = "".join(f"{part}:" for part in (finding.path, finding.line) if part)
    return f"{place} {message}" if place else message


def _first(items: list[str], label: str = "") -> list[str]:
    shown = items[:_SHOWN]
    if len(items) > _SHOWN:
        shown.append(f"and {len(items) - _SHOWN} more, which --json lists")
    return [f"    {label}{item}" for item in shown]
