"""The `maestro` command, and the one place where errors become exit codes.

Each module here with a Typer `app` adds its commands. It imports what it needs inside its functions, so
that `--help` and `status` start quickly.
"""

import atexit
import gc
import io
import json
import os
import sys
import traceback
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from blackboard.errors import InfrastructureError, MaestroError
from controller.signals import interrupt_on_termination

if TYPE_CHECKING:
    import typer

# A git hook sets these for its own repository. They would misdirect every git command of Maestro's.
_GIT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")


def build_app(command: str = "") -> "typer.Typer":
    """The whole command line, or as much of it as `command` needs."""
    from controller.cli.root import root_app

    return root_app(command)


def main(arguments: list[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Searching for cycles among freshly imported classes, and once more on exit, took a quarter of `status`.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a letter must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    if index := os.environ.get("GIT_INDEX_FILE"):  # `git commit -a` gives its hooks an index of its own.
        os.environ["MAESTRO_HOOK_INDEX"] = str(Path(index).absolute())
    for name in _GIT_VARIABLES:
        os.environ.pop(name, None)
    interrupt_on_termination()
    command = arguments[0] if arguments else ""
    try:
        with _early_worker(arguments) as worker:
            build_app(command)(arguments, prog_name="maestro", obj=worker)
    except Exception as error:
        cause = _explained(error, command)
        if "--json" in arguments:
            print(json.dumps({"error": str(cause), "exit_code": cause.exit_code}))
        from controller.views.text.formatting import inert

        print(inert(f"maestro: {cause}"), file=sys.stderr)
        sys.exit(cause.exit_code)
    sys.exit(0)


def _early_worker(arguments: list[str]) -> AbstractContextManager[object]:
    """The worker of `maestro run`. Its start is most of the wait for a first request, so it comes before all else.

    A wrong guess at whether a model is called only costs time.
    """
    if arguments[:1] != ["run"]:
        return nullcontext()
    from controller.local.worker_process import LocalWorker

    flags = {argument.partition("=")[0] for argument in arguments}
    names_a_model = "--model" in flags or bool(os.environ.get("MAESTRO_MODEL"))
    return LocalWorker(None, warm=names_a_model and "--agent" not in flags)


def _next_step(command: str) -> str:
    starts_work = command in ("run", "resume", "continue", "update", "demo")
    return "go on with `maestro resume`" if starts_work else "run the command again"


def _explained(error: Exception, command: str) -> MaestroError:
    from redis import RedisError

    if isinstance(error, MaestroError):
        return error
    if isinstance(error, RedisError):
        return InfrastructureError(f"Redis failed: {error} Once it works again, {_next_step(command)}.")
    if isinstance(error, OSError):
        return InfrastructureError(f"{error}. Fix that, and {_next_step(command)}.")
    traceback.print_exception(error)
    return MaestroError(f"This is a fault in Maestro: {error!r}. Please report it with the trace above.")
