"""Commands that ask the policy."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli import options as o

if TYPE_CHECKING:
    from harness.policy.validator import ActionDecision, Validator

app = typer.Typer()
policy_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(policy_app, name="policy", help="Ask what the policy allows.")

_EFFECTS = {"allowed": ("Allowed", 0), "denied": ("Denied", 1), "gated": ("Held for a person's approval", 4)}


class Action(StrEnum):
    WRITE = "write"
    DELETE = "delete"
    RUN = "run"


@policy_app.command(context_settings={"ignore_unknown_options": True})
def check(
    action: Annotated[Action, typer.Argument(metavar="write|delete|run", case_sensitive=False)],
    subject: Annotated[list[str], typer.Argument(metavar="PATH|COMMAND")],
    agent: Annotated[str, typer.Option(metavar="NAME", help="Whose action it is.")],
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: .maestro/policy.yaml.")] = None,
    repo: o.Repo = Path(),
    as_json: o.AsJson = False,
) -> None:
    """Say which rule decides on an action, and do nothing. Exits 0 if allowed, 1 if denied, 4 if a person must approve.

    Example: maestro policy check --agent backend_agent run "pytest -q | tail"
    """
    import shlex
    from dataclasses import asdict

    from blackboard.errors import UsageError, suggestion
    from controller.config import load_policy
    from controller.views.text.formatting import inert
    from harness.policy.validator import Validator

    if not "".join(subject).strip() or (action is not Action.RUN and len(subject) > 1):
        raise UsageError(f"Give one {'command' if action is Action.RUN else 'path'} after `{action}`.")
    start = repo.resolve()
    root = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)
    rules = load_policy(root, policy)
    validator = Validator(rules.of(agent), ["**"])
    if action is Action.RUN:
        judgement = validator.on_command(subject[0] if len(subject) == 1 else shlex.join(subject))
    else:
        judgement = _on_file(validator, root, subject[0], deleted=action is Action.DELETE)
    word, exit_code = _EFFECTS[judgement.effect]
    if as_json:
        o.print_json({**asdict(judgement), "agent": agent, "default_policy": agent not in rules.agents})
    else:
        print(inert(f"{word}. Rule: {judgement.rule}.\n{judgement.reason}".strip()))
    if rules.agents and agent not in rules.agents:
        notice = f"The policy does not name {agent}, so the default applies. {suggestion(agent, rules.agents)}"
        typer.echo(inert(notice), err=True)
    raise typer.Exit(exit_code)


def _on_file(validator: "Validator", root: Path, given: str, deleted: bool) -> "ActionDecision":
    from harness.actions.edits import Edit
    from harness.policy.validator import ActionDecision, Refused, resolve

    try:
        path = resolve(root, given)
    except Refused as refusal:
        return ActionDecision("denied", "built in", str(refusal))
    if (judgement := validator.on_path(path)).effect == "denied":
        return judgement
    content = (root / path).read_bytes() if (root / path).is_file() else None
    edit = Edit(path, content or b"", None) if deleted else Edit(path, content, content or b"")
    if gated := validator.gated([edit], lambda _: {path: content or b""}):
        return ActionDecision("gated", f"human_gate {next(iter(gated))!r}")
    return judgement
