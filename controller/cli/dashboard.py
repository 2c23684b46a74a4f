"""The command that serves the dashboard."""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli import options as o

app = typer.Typer()


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="With 0, any free one.")] = 7420,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME[:PORT]", help="Another name that browsers reach it by.")
    ] = None,
    repo: o.Repo = Path(),
    shared: Annotated[bool, typer.Option("--shared", help="Hand new runs to `maestro serve`.")] = False,
    new_token: Annotated[bool, typer.Option("--new-token", help="Make earlier addresses useless.")] = False,
    redis_url: o.RedisUrl = None,
) -> None:
    """Watch and steer runs in a browser.

    It prints its address, which holds the token that lets you in.

    Example: maestro dashboard --port 8000
    """
    from blackboard.server.connection import connect
    from controller.dashboard.access import load_token
    from controller.dashboard.run_actions import Steering
    from controller.dashboard.server import serve

    with connect(redis_url) as redis:
        steering = Steering(redis, redis_url, repo.resolve(), shared)
        serve(steering, host, port, allow_host or [], load_token(renew=new_token))
