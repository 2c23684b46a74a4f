"""Arguments and output that several commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from blackboard.store.board import Blackboard


def _known_runs(incomplete: str) -> list[str]:
    """Run ids for shell completion. They are read from the home's folders, as pressing Tab should not start Redis."""
    from blackboard.home import home

    return sorted(folder.name for folder in home().glob("runs/*") if folder.name.startswith(incomplete))


_RUN = "A run's id, or its start. Default: the latest."

RunId = Annotated[str | None, Argument(metavar="[RUN]", help=_RUN, autocompletion=_known_runs)]
RunOption = Annotated[str | None, Option("--run", metavar="RUN", help=_RUN, autocompletion=_known_runs)]
Repo = Annotated[Path, Option(metavar="DIR", help="The git repository.")]
ConfigFile = Annotated[Path | None, Option(metavar="FILE", help="Default: .maestro/config.yaml in the repository.")]
RedisUrl = Annotated[str | None, Option(metavar="URL", envvar="MAESTRO_REDIS_URL", help="Default: a private server.")]
ModelName = Annotated[str | None, Option(metavar="NAME", help="Any litellm name, such as anthropic/NAME.")]
_AGENT = "A coding program for every role, in place of a model: claude, codex, gemini, opencode, aider or mini."
AgentName = Annotated[str | None, Option("--agent", metavar="NAME", help=_AGENT)]
ApiBase = Annotated[str | None, Option(metavar="URL", help="The model server's address.")]
Workers = Annotated[int | None, Option(metavar="N", min=1, help="How many agents work at once. Default: 8.")]
SandboxKind = Annotated[str | None, Option(metavar="auto|bwrap|docker|none", help="What confines commands.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="The run never spends more.")]
OpenPullRequest = Annotated[bool, Option("--pr", help="Then push the branch, and open or update its pull request.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]


@contextmanager
def opened(run: str | None, redis_url: str | None) -> Iterator["Blackboard"]:
    from blackboard.server.connection import connect
    from blackboard.store.board import Blackboard

    with connect(redis_url) as redis:
        yield Blackboard.open(redis, run)


def pull_request_step(wanted: bool, repo: Path, base_branch: str = "") -> Callable[["Blackboard"], dict[str, Any]]:
    """What `--pr` does once the run has stopped. A missing remote, token or permission is refused here, at once."""
    if not wanted:
        return lambda board: {}

    from controller.forge.pull_request import publish_after_run
    from controller.forge.remote import open_remote
    from harness.git.repository import Repository

    remote = open_remote(Repository(repo), base_branch)
    remote.check_may_push()
    return lambda board: publish_after_run(board, remote)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
