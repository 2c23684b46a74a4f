"""The `maestro` command, and the one place where errors become exit codes.

Each module here with a Typer `app` adds its commands. It imports what it needs inside its functions, so
that `--help` and `status` start quickly.
"""

import atexit
import gc
import io
import json
import os
import pkgutil
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from blackboard.errors import InfrastructureError, MaestroError
from controller.signals import interrupt_on_termination

# A git hook sets these for its own repository. They would misdirect every git command of Maestro's.
_GIT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")


# How `--help` groups the commands. One that is not named here is listed under "More".
_SECTIONS = {
    "Get started": "demo init doctor config",
    "Run": "run tell continue update pr resume cancel approvals approve reject",
    "See": "status dashboard runs log show diff report",
    "Check, with no model": "gates contracts secretscan policy",
    "Manage runs": "replay rollback export import prune redis-cli",
    "Serve": "serve worker submit mcp",
}
_BUILT_IN = " ".join(_SECTIONS.values()).split()
_COMMANDS_GROUP = "maestro.commands"  # Entry points. `bench` is added this way, so the product never imports it.
_EXAMPLES = """\b
Examples:
  maestro demo
  maestro run "Add order totals to the API" --model anthropic/NAME
  maestro status --watch

`maestro COMMAND --help` tells more."""


class _Sectioned(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        for title, names in [*_SECTIONS.items(), ("More", " ".join(left))]:
            if listed := [name for name in names.split() if name in left]:
                with formatter.section(title):
                    formatter.write_dl([(f"{name:<10}", left.pop(name).get_short_help_str(100)) for name in listed])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"maestro {version('maestro-blackboard')}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def build_app(command: str = "") -> typer.Typer:
    """The whole command line, or as much of it as `command` needs."""
    app = typer.Typer(
        name="maestro",
        cls=_Sectioned,
        epilog=_EXAMPLES,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        help="Give it a requirement and a git repository; come back to a checked branch.",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_global_options)
    for module in pkgutil.iter_modules(__path__):
        if commands := getattr(import_module(f"{__name__}.{module.name}"), "app", None):
            app.add_typer(commands)
    if command not in _BUILT_IN:  # Reading every package's metadata would slow down `status`.
        from importlib.metadata import entry_points

        for entry in entry_points(group=_COMMANDS_GROUP):
            app.add_typer(entry.load())
    return app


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
        build_app(command)(arguments, prog_name="maestro")
    except Exception as error:
        cause = _explained(error, command)
        if "--json" in arguments:
            print(json.dumps({"error": str(cause), "exit_code": cause.exit_code}))
        from controller.views.text.formatting import inert

        print(inert(f"maestro: {cause}"), file=sys.stderr)
        sys.exit(cause.exit_code)
    sys.exit(0)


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
