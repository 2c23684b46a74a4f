"""The controller and the workers as processes of their own."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from controller.cli import options as o

app = typer.Typer()


@app.command()
def serve(redis_url: o.RedisUrl = None) -> None:
    """Be the controller of every submitted run."""
    from blackboard.connection import connect
    from controller import server
    from controller.logs import log_to

    log_to(sys.stderr)
    with connect(redis_url) as redis:
        server.serve(redis, _stop_on_signal())


@app.command()
def worker(
    workers: Annotated[int, typer.Option(metavar="N", min=1, envvar="MAESTRO_WORKERS", help="Agents at once.")] = 8,
    redis_url: o.RedisUrl = None,
    pool: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    """Run the jobs of submitted runs. Model keys come from this process's environment.

    On SIGTERM or Ctrl-C it finishes the jobs that it has. A second signal ends it at once.
    """
    import structlog

    from blackboard.connection import connect
    from blackboard.run import SHARED_POOL
    from controller.logs import log_to
    from knowledge_sources.worker import Worker

    log_to(sys.stderr)
    if pool:  # started by `maestro run`, which holds the other end of standard input
        threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
    with connect(redis_url) as redis:
        stop, process = _stop_on_signal(), Worker(redis, pool or SHARED_POOL, workers)
        process.start()
        structlog.get_logger().info("worker_ready", agents=workers)
        stop.wait()
        process.drain()


@app.command("redis-cli", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def redis_cli(context: typer.Context, redis_url: o.RedisUrl = None) -> None:
    """Run redis-cli on the blackboard's server.

    Example: maestro redis-cli --scan --pattern 'maestro:*:req:*'
    """
    import subprocess

    from blackboard.connection import connect
    from blackboard.programs import find_program

    with connect(redis_url) as redis:
        socket = redis.get_connection_kwargs().get("path")
        program = find_program("redis-cli", "valkey-cli", package="redis-server")
        address = ["-s", socket] if socket else ["--no-auth-warning", "-u", redis_url]
        raise typer.Exit(subprocess.call([program, *address, *context.args]))


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(130) if stop.is_set() else stop.set())
    return stop
