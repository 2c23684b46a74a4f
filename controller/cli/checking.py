"""The gates on their own, with no Redis and no model."""

from pathlib import Path
from typing import Annotated

import typer

from blackboard.errors import UsageError, suggestion
from controller.cli import options as o

app = typer.Typer()

Base = Annotated[str | None, typer.Option(metavar="REV", help="Judge only what is new since this commit.")]


@app.command()
def gates(
    repo: o.Repo = Path(),
    base: Base = None,
    only: Annotated[str | None, typer.Option(metavar="a,b", help="Run just these gates.")] = None,
    sandbox: o.SandboxKind = None,
    config: o.ConfigFile = None,
    as_json: o.AsJson = False,
) -> None:
    """Check the work tree, untracked files included.

    Example: maestro gates --base origin/main --only lint,secretscan
    """
    from controller.config import load_settings
    from controller.views.text import inert
    from gates.pipeline import GATES, run_gates
    from gates.worktree import worktree_context
    from harness.git.repository import Repository
    from harness.sandbox.kinds import open_sandbox

    repository, known = Repository(repo), [gate.name for gate in GATES]
    chosen = [name.strip() for name in only.split(",")] if only else None
    for name in chosen or []:
        if name not in known:
            raise UsageError(f"There is no gate {name!r}. {suggestion(name, known)}")
    commit = repository.resolve(base) if base else None
    if base and not commit:
        raise UsageError(f"--base {base} is no commit of {repository.root}.")
    settings = load_settings(repository.root, config).qa_gates
    with worktree_context(repository, commit, settings, open_sandbox(sandbox or "none")) as ctx:
        results = run_gates(ctx, chosen)
    passed = not any(result.blocks for result in results)
    if as_json:
        o.print_json({"passed": passed, "gates": [result.model_dump() for result in results]})
    else:
        for result in results:
            print(inert(f"{result.status:<8}{result.name:<21}{result.details}"))
            for label, findings in (("", result.findings), ("(also on the base) ", result.known)):
                for finding in findings[:20]:
                    print(inert(f"    {label}{finding.path}:{finding.line}: {finding.message}"))
    raise typer.Exit(0 if passed else 1)
