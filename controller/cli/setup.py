"""Commands that get a repository and a machine ready."""

import json
from pathlib import Path
from typing import Annotated

import typer

from controller.cli import options as o

app = typer.Typer()
config_app = typer.Typer(no_args_is_help=True)
app.add_typer(config_app, name="config", help="Read and change the settings.")

_KEY = "With dots between its parts, such as qa_gates.lint."


@app.command()
def init(repo: o.Repo = Path(), model: o.ModelName = None, as_json: o.AsJson = False) -> None:
    """Write a config and a policy that fit the repository.

    A file that is there already is left as it is.

    Example: maestro init --model anthropic/NAME
    """
    from controller.setup.first_config import write_starters
    from controller.views.text.formatting import inert
    from harness.git.repository import Repository

    files = write_starters(Repository(repo), model)
    if as_json:
        return o.print_json({"files": [{"path": str(path), "written": new} for path, new in files.items()]})
    lines = [f"Wrote {path}." if new else f"Kept {path}, which was there already." for path, new in files.items()]
    return print(inert("\n".join([*lines, "Read them, commit them, and check this machine with: maestro doctor"])))


@app.command()
def doctor(
    repo: o.Repo = Path(),
    config: o.ConfigFile = None,
    model: o.ModelName = None,
    agent: o.AgentName = None,
    api_base: o.ApiBase = None,
    sandbox: o.SandboxKind = None,
    tests: Annotated[bool, typer.Option("--tests", help="Bring the environment up, and run the tests.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Make no call to a model.")] = False,
    redis_url: o.RedisUrl = None,
    as_json: o.AsJson = False,
) -> None:
    """Check all that a run needs, and give the fix for what is missing.

    It has each model call a tool and read the result, and prints what that cost. Only --tests runs the project's code.

    Example: maestro doctor --tests --model anthropic/NAME
    """
    from controller.setup.doctor import Doctor

    examiner = Doctor(redis_url, offline, tests)
    checks = []
    for check in examiner.examine(repo, config, model=model, preset=agent, api_base=api_base, sandbox=sandbox):
        checks.append(check)
        if not as_json:
            print(check, flush=True)
    passed = all(check.status != "failed" for check in checks)
    if as_json:
        o.print_json({"passed": passed, "checks": [vars(check) for check in checks], **examiner.findings()})
    elif not passed:
        print(f"\nFix the failed checks above, then run `maestro doctor{' --tests' if tests else ''}` again.")
    elif not tests:
        print("\nThese checks passed. The project's tests have not been tried: run `maestro doctor --tests`.")
    elif any(check.name == "model" and check.status != "ok" for check in checks):
        print("\nReady for `maestro gates --install`: the tests ran. A run also needs a model.")
    else:
        print("\nReady to run: the tests ran.")
    raise typer.Exit(0 if passed else 1)


@config_app.command("get")
def get_setting(
    key: Annotated[str, typer.Argument(metavar="[KEY]", help=f"{_KEY} Default: all.")] = "",
    repo: o.Repo = Path(),
    config: o.ConfigFile = None,
    as_json: o.AsJson = False,
) -> None:
    """Print the value that a run would use.

    Example: maestro config get qa_gates.lint
    """
    from controller.config import load_settings
    from controller.setup.config_editing import value_at
    from controller.views.text.formatting import as_yaml, inert
    from harness.git.repository import Repository

    value = value_at(load_settings(Path() if config else Repository(repo).root, config), key)
    if as_json:
        o.print_json(value)
    else:
        print(
            inert(value if isinstance(value, str) else as_yaml(value) if isinstance(value, dict) else json.dumps(value))
        )


@config_app.command("set", context_settings={"ignore_unknown_options": True})  # a value may start with a dash
def set_setting(
    key: Annotated[str, typer.Argument(metavar="KEY", help=_KEY)],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="A word, a number, [a, list] or {a: block}.")],
    repo: o.Repo = Path(),
    config: o.ConfigFile = None,
) -> None:
    """Change one value in the config file, and keep its comments.

    Example: maestro config set qa_gates.lint false
    """
    from controller.config import FOLDER
    from controller.setup.config_editing import set_value
    from controller.views.text.formatting import inert
    from harness.git.repository import Repository

    file = config or Repository(repo).root / FOLDER / "config.yaml"
    set_value(file, key, value)
    print(inert(f"Set {key} in {file}."))


@config_app.command()
def schemas(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the JSON Schemas of the config, the policy and the plan, for an editor.

    Example: maestro config schemas .maestro/schemas
    """
    from controller.setup.schemas import write_schemas

    print("\n".join(map(str, write_schemas(folder))))
