"""The command that opens Maestro to other agents."""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli import options as o
from controller.signals import exit_on_signal

app = typer.Typer()


@app.command()
def mcp(
    repo: o.Repo = Path(),
    config: o.ConfigFile = None,
    model: o.ModelName = None,
    api_base: o.ApiBase = None,
    sandbox: o.SandboxKind = None,
    max_cost: o.MaxCost = None,
    allow_push: Annotated[bool, typer.Option("--allow-push", help="Let the client open pull requests.")] = False,
    redis_url: o.RedisUrl = None,
) -> None:
    """Serve runs, the blackboard and the gates to an MCP client, over stdio.

    Example: maestro mcp --repo shop --max-cost 5
    """
    from blackboard.server.connection import connect
    from controller.mcp.cli_calls import Commands, Flags
    from controller.mcp.server import build_server

    exit_on_signal()  # the library reads standard input in a thread, and would wait for its end
    place: Flags = {"repo": repo.resolve(), "config": config and config.resolve(), "sandbox": sandbox}
    commands = Commands(place, {"model": model, "api-base": api_base, "max-cost": max_cost}, redis_url)
    with connect(redis_url) as redis:
        build_server(redis, commands, allow_push).run("stdio")
