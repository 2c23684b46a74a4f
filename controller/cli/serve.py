"""The controller and the workers as processes of their own."""

import os
import sys
from typing import Annotated

import typer

from controller.cli import options as o
from controller.signals import stop_on_signal

app = typer.Typer()

# By the name that redis-py gives each part of a URL. redis-cli's own `-u` misreads `redis://:PASSWORD@host`.
_REDIS_CLI = {
    "path": "-s",
    "host": "-h",
    "port": "-p",
    "db": "-n",
    "username": "--user",
    "ssl_ca_certs": "--cacert",
    "ssl_certfile": "--cert",
    "ssl_keyfile": "--key",
}


@app.command()
def serve(redis_url: o.RedisUrl = None) -> None:
    """Be the controller of every submitted run. A second one stands by, and takes over.

    Example: maestro serve --redis-url redis://:PASSWORD@HOST:6379
    """
    stop = stop_on_signal()

    from blackboard.server.connection import connect
    from controller.engine import serve_runs
    from controller.process_logging import log_to

    log_to(sys.stderr)
    with connect(redis_url) as redis:
        serve_runs.serve(redis, stop)


@app.command()
def worker(
    workers: Annotated[int, typer.Option(metavar="N", min=1, envvar="MAESTRO_WORKERS", help="Agents at once.")] = 8,
    redis_url: o.RedisUrl = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", envvar="MAESTRO_ROLES", help="Take only this agent's jobs, `agents` or `gates`."),
    ] = None,
) -> None:
    """Run the jobs of submitted runs. Model keys come from this process's environment.

    On SIGTERM or Ctrl-C it finishes the jobs that it has. A second signal ends it at once.

    Example: maestro worker --redis-url rediss://:PASSWORD@HOST:6379 --role gates
    """
    from controller.local.worker_process import collect_rarely

    collect_rarely()
    stop = stop_on_signal()

    from blackboard.model.run import SHARED_POOL
    from blackboard.server.connection import connect
    from controller.process_logging import log_to
    from controller.runs.cleanup import keep_tidy
    from knowledge_sources.runtime.worker import Worker, warm_up
    from knowledge_sources.source import GATE_QUEUE

    log_to(sys.stderr)
    with connect(redis_url) as redis:
        if role != [GATE_QUEUE]:
            warm_up()
        Worker(redis, SHARED_POOL, workers, role or []).work(until=lambda: keep_tidy(redis, stop))


@app.command("redis-cli", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def redis_cli(context: typer.Context, redis_url: o.RedisUrl = None) -> None:
    """Run redis-cli on the blackboard's server.

    Example: maestro redis-cli --scan --pattern 'maestro:*:req:*'
    """
    import subprocess

    from blackboard.programs import find_program
    from blackboard.server.connection import connect

    with connect(redis_url) as redis:
        given = redis.get_connection_kwargs()
        program = find_program("redis-cli", "valkey-cli", package="redis-server")
        flags = [part for name, flag in _REDIS_CLI.items() if given.get(name) for part in (flag, str(given[name]))]
        if (redis_url or "").startswith("rediss:"):
            flags.append("--tls")
        password = {"REDISCLI_AUTH": given["password"]} if given.get("password") else {}  # unseen by other users
        raise typer.Exit(subprocess.call([program, *flags, *context.args], env=os.environ | password))
