"""Interfaces and contracts on their own, with none of the project's code run."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blackboard.errors import UsageError
from controller.cli import options as o
from controller.cli.gates import Base

if TYPE_CHECKING:
    from gates.contracts.sources import Sources
    from harness.git.repository import Repository

app = typer.Typer()
contracts = typer.Typer(name="contracts", help="Extract, check, save and exchange interfaces.", no_args_is_help=True)
app.add_typer(contracts)

Id = Annotated[str, typer.Option("--id", metavar="ID", help="The contract to add, or to give a new version.")]
Owner = Annotated[str, typer.Option(metavar="AGENT", help="Who provides a new contract.")]


@contracts.command()
def extract(repo: o.Repo = Path(), base: Base = None, as_json: o.AsJson = False) -> None:
    """List the routes, calls and exported symbols of the work tree.

    Example: maestro contracts extract --json
    """
    from controller.views.text.formatting import inert
    from gates.contracts.extraction import extract, new_since
    from harness.git.repository import Repository

    repository = Repository(repo)
    found = extract(_work_tree(repository))
    if commit := base_commit(repository, base):
        from gates.contracts.sources import Sources

        with _context(repository, commit) as ctx:
            found = new_since(extract(Sources(ctx.base.files, ctx.base.read)), found)
    if as_json:
        o.print_json(found)
        return
    for title, items in found.items():
        print(f"{title} ({len(items)})")
        for each in items:
            endpoint = f"{each.get('method', 'WEBSOCKET'):<7} {each.get('origin', '')}{each.get('path')}"
            what = each.get("reason") or each.get("signature", endpoint)[:100]
            print(inert(f"  {what:<60}  {each['file']}:{each['line']}"))


@contracts.command()
def check(repo: o.Repo = Path(), base: Base = None, as_json: o.AsJson = False) -> None:
    """Match calls with routes, and code with .maestro/contracts.yaml if there is one.

    Example: maestro contracts check --base origin/main
    """
    from controller.runs.saved_contracts import registry_terms
    from controller.views.text.formatting import inert
    from gates.contracts import REGISTRY
    from gates.contracts.check import check
    from harness.git.repository import Repository

    repository = Repository(repo)
    commit = base_commit(repository, base)
    with _context(repository, commit) as ctx:
        ctx.contracts = registry_terms(repository, commit)
        report = check(ctx)
    new, known = (
        [
            {"kind": each.kind, "file": each.file or REGISTRY, "line": each.line, "message": each.message}
            for each in part
        ]
        for part in (report.violations, report.known)
    )
    if as_json:
        o.print_json({"passed": not new, "violations": new, "known": known, "unchecked": report.unchecked})
    else:
        for label, violations in (("", new), ("(not new) ", known)):
            for each in violations:
                print(inert(f"{label}{each['file']}:{each['line']}: {each['kind']}: {each['message']}"))
        print(inert(f"{'failed' if new else 'passed'} ({report.summary()})"))
    raise typer.Exit(1 if new else 0)


@contracts.command()
def save(
    repo: o.Repo = Path(),
    run: Annotated[str | None, typer.Option("--run", metavar="RUN", help="Save this run's contracts instead.")] = None,
    id: Id = "http",
    owner: Owner = "backend_agent",
    redis_url: o.RedisUrl = None,
) -> None:
    """Write the work tree's routes, or a run's contracts, to .maestro/contracts.yaml.

    Example: maestro contracts save --id orders
    """
    from blackboard.model.contracts import Contract
    from controller.runs.saved_contracts import save_contracts
    from gates.contracts import REGISTRY
    from gates.contracts.extraction import served_endpoints
    from harness.git.repository import Repository

    repository = Repository(repo)
    if run is None:
        _save_version(repository.root, id, owner, served_endpoints(_work_tree(repository)), "the code")
        return
    with o.opened(run, redis_url) as board:
        if not (registry := board.all(Contract)):
            raise UsageError(f"Run {board.run_id} has no contracts to save.")
    save_contracts(repository.root, registry)
    print(f"Saved {', '.join(contract.id for contract in registry)} in {REGISTRY}.")


@contracts.command("import")
def import_openapi(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="OpenAPI 3, as YAML or JSON.")],
    repo: o.Repo = Path(),
    id: Id = "http",
    owner: Owner = "backend_agent",
) -> None:
    """Save an OpenAPI 3 document as a contract.

    Example: maestro contracts import openapi.yaml --id orders
    """
    from pydantic import RootModel

    from blackboard.documents import read_document
    from gates.contracts.schemas.openapi import from_openapi
    from harness.git.repository import Repository

    root = Repository(repo).root
    try:
        endpoints = from_openapi(read_document(file, RootModel[dict[str, Any]]).root)
    except ValueError as error:
        raise UsageError(f"Cannot import {file}: {error}.") from error
    _save_version(root, id, owner, endpoints, file.name)


@contracts.command("export")
def export_openapi(repo: o.Repo = Path()) -> None:
    """Print the saved contracts as OpenAPI 3.1; with none saved, the work tree's routes.

    Example: maestro contracts export > openapi.json
    """
    from controller.runs.saved_contracts import registry_terms
    from gates.contracts.extraction import served_endpoints
    from gates.contracts.schemas.openapi import to_openapi
    from gates.contracts.schemas.schema import Terms
    from harness.git.repository import Repository

    repository = Repository(repo)
    saved = registry_terms(repository, None)
    terms = saved or [{"id": "http", "schema": {"endpoints": served_endpoints(_work_tree(repository))}}]
    print(json.dumps(to_openapi([Terms.model_validate(each) for each in terms], repository.root.name), indent=2))


def base_commit(repository: "Repository", base: str | None) -> str | None:
    if base and not repository.resolve(base):
        raise UsageError(f"--base {base} is no commit of {repository.root}.")
    return repository.resolve(base) if base else None


def _work_tree(repository: "Repository") -> "Sources":
    from gates.contracts.sources import Sources

    return Sources.in_folder(repository.root, repository.git.paths("ls-files", "-co", "--exclude-standard"))


def _context(repository: "Repository", base: str | None) -> Any:
    from gates.core.settings import GateSettings
    from gates.worktree import worktree_context
    from harness.sandbox.registry import open_sandbox

    return worktree_context(repository, base, GateSettings(), open_sandbox("none"))


def _save_version(root: Path, id: str, owner: str, endpoints: list[dict[str, Any]], origin: str) -> None:
    from pydantic import ValidationError

    from blackboard.documents import faults
    from controller.runs.saved_contracts import CheckedContract, save_contracts, saved_contracts
    from gates.contracts import REGISTRY
    from gates.contracts.schemas.compatibility import breaking_changes, with_endpoints

    if not endpoints:
        raise UsageError(f"No endpoints were found in {origin}, so nothing was saved.")
    try:
        written = {"id": id, "owner": owner, "status": "STABLE", "schema": {"endpoints": endpoints}}
        fresh = CheckedContract.model_validate(written).contract()
    except ValidationError as error:
        raise UsageError(f"Cannot save the endpoints of {origin}: {next(faults(error))[1]}") from error
    contract = next((each for each in saved_contracts(root / REGISTRY) if each.id == id), fresh)
    if (interface := with_endpoints(contract.interface, endpoints)) != contract.interface:
        broken = breaking_changes(contract.interface, interface)
        contract.revise(interface, "; ".join([f"Taken from {origin}", *broken[:10]]), bool(broken))
    save_contracts(root, [contract])
    print(f"Saved {id}, version {contract.version}, in {REGISTRY}. Endpoints: {len(endpoints)}.")
