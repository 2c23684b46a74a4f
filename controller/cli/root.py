"""The root of the command line: its sections, its own options, and the commands of the modules beside this one."""

import pkgutil
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from controller import cli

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


def root_app(command: str) -> typer.Typer:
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
    for module in pkgutil.iter_modules(cli.__path__):
        if commands := getattr(import_module(f"{cli.__name__}.{module.name}"), "app", None):
            app.add_typer(commands)
    if command not in _BUILT_IN:  # Reading every package's metadata would slow down `status`.
        from importlib.metadata import entry_points

        for entry in entry_points(group=_COMMANDS_GROUP):
            app.add_typer(entry.load())
    return app
