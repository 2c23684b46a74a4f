"""The MCP server's tools. There is none to approve an action: a human gate is for a person."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from redis import Redis, RedisError

from blackboard.errors import MaestroError
from blackboard.model.contracts import Contract
from blackboard.model.memory import Memory
from blackboard.store.board import Blackboard, run_ids
from controller.engine.branch_delivery import deliver
from controller.forge.follower import follow_in_background
from controller.forge.pull_request import publish, remote_of
from controller.mcp.cli_calls import Commands
from controller.runs.cancel_and_resume import is_going_on, start_in_background, wish_to_resume
from controller.steering.continuation import continue_run, request_of
from controller.steering.merge_moved_base import update_run
from controller.steering.tell import tell
from controller.views.run_status import summarise
from harness.git.repository import Repository
from harness.git.transport import CommitTransport
from knowledge_sources.prompting import cut

Json = dict[str, Any]
RunId = Annotated[str, Field(description="A run's id, or its start. Default: the latest.")]

_INSTRUCTIONS = (
    "Maestro takes a requirement to a checked git branch, and never touches the work tree. Call submit_run, then "
    "watch_run until its state is DONE, FAIL or WAITING. WAITING needs the user: pass the reason on."
)
_EVENTS = 40
_DIFF_CHARACTERS = 60_000
_BOOKKEEPING = {"revision", "updated_by"}


def build_server(redis: Redis, commands: Commands, allow_push: bool = False) -> MCPServer:
    server = MCPServer("maestro", instructions=_INSTRUCTIONS, version=version("maestro-blackboard"), log_level="ERROR")
    tools = _Tools(redis, commands)
    reading = tools.watch_run, tools.list_runs, tools.read_tree, tools.read_contracts, tools.read_notes, tools.read_diff
    offered: list[Callable[..., Json]] = [tools.submit_run, tools.resume_run, tools.cancel_run, tools.run_gates]
    offered += [tools.tell_run, tools.continue_run, tools.update_run, *reading]
    if allow_push:
        offered.append(tools.open_pull_request)
    for tool in offered:
        server.add_tool(_explaining(tool), annotations=ToolAnnotations(read_only_hint=tool in reading))
    return server


def _explaining(tool: Callable[..., Json]) -> Callable[..., Json]:
    @wraps(tool)
    def call(**arguments: Any) -> Json:
        try:
            return tool(**arguments)
        except (MaestroError, RedisError, ValueError) as error:
            raise ToolError(str(error)) from error

    return call


@dataclass(frozen=True)
class _Tools:
    redis: Redis
    commands: Commands
    submitting: threading.Lock = field(default_factory=threading.Lock)

    def submit_run(self, requirement: str = "", plan: str = "", include_dirty: bool = False, issue: str = "") -> Json:
        """Start a run from the repository's HEAD, and return at once. `plan` is an optional plan in YAML; without one a
        planner writes it. `include_dirty` starts from uncommitted work too. `issue` is the number or address of an
        issue to read the requirement from."""

        def new() -> list[Blackboard]:
            boards = [Blackboard(self.redis, id) for id in run_ids(self.redis) if id not in known]
            return [
                board for board in boards if (board.run().issue if issue else wanted in ("", board.run().requirement))
            ]

        wanted = requirement.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").strip()
        with self.submitting:
            known = set(run_ids(self.redis))
            self.commands.run(requirement, plan, include_dirty, issue, started=new)
            return summarise(new()[0])

    def watch_run(self, run: RunId = "", wait_seconds: Annotated[float, Field(ge=0, le=600)] = 30) -> Json:
        """Wait until the run stops, but no longer than `wait_seconds`. Returns its state, tasks and latest events."""
        board = self._open(run)
        deadline = time.monotonic() + wait_seconds
        while not board.run().state.stopped and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.25))
        shown = {"timestamp", "agent_id", "action_type", "target", "status", "error", "note"}
        events = [event.model_dump(include=shown, exclude_defaults=True) for event in board.latest_events(_EVENTS)]
        return summarise(board) | {"latest_events": events}

    def resume_run(self, run: RunId = "") -> Json:
        """Go on with a run that was interrupted, or that waited for an answer which the user has now given."""
        board = self._open(run)
        if board.run().has_ended:
            deliver(board)
        elif not is_going_on(board) and (wish := board.write(wish_to_resume)):
            start_in_background(board, wish, self.commands.redis_url)
        while (summary := summarise(board))["starting"]:
            time.sleep(0.1)
        if summary["start_error"]:
            raise MaestroError(summary["start_error"])
        return summary

    def tell_run(self, text: str, run: RunId = "", task: str = "") -> Json:
        """Give a run under way an instruction of the user's, which binds as its requirement does. `task` is the id of
        the task that it is for, which may have finished."""
        board = self._open(run)
        board.write(lambda tx: tell(tx, text, task))
        return summarise(board)

    def continue_run(self, text: str, run: RunId = "") -> Json:
        """Ask a run that has ended for more work on the same branch, or give advice after a FAIL. Returns at once."""
        board = self._open(run)
        continue_run(board, request_of(text))
        return self.resume_run(board.run_id)

    def update_run(self, run: RunId = "", source: str = "") -> Json:
        """Merge the moved base into the branch of a run that has ended, and judge it again. Returns at once. `source`
        is a git revision, by default the branch that the run started from."""
        board = self._open(run)
        update_run(board, source)
        return self.resume_run(board.run_id)

    def open_pull_request(self, run: RunId = "", follow: bool = False) -> Json:
        """Push a stopped run's branch, and open or update its pull request. With `follow`, review comments, failed
        checks and a moved base are dealt with from then on, until it is merged."""
        board = self._open(run)
        if Path(board.run().repo) != Repository(Path(str(self.commands.place["repo"]))).root:
            raise MaestroError(f"Run {board.run_id} is of another repository than the one that may be pushed.")
        publish(board, remote_of(board.run()))
        if follow:
            follow_in_background(board, self.commands.redis_url)
        return summarise(board)

    def cancel_run(self, run: str) -> Json:
        """Stop a run."""
        return self.commands.answer("cancel", {}, self._open(run).run_id)

    def list_runs(self) -> Json:
        """The 20 latest runs, newest first."""
        runs = [Blackboard(self.redis, id).run() for id in reversed(run_ids(self.redis)[-20:])]
        names = ("run_id", "state", "cancelled", "repo", "requirement")
        rows = [(run.id, run.state, run.cancelled, run.repo, cut(run.requirement, 300)) for run in runs]
        return {"runs": [dict(zip(names, row, strict=True)) for row in rows]}

    def read_tree(self, run: RunId = "") -> Json:
        """Each requirement's status, assignee and criteria, and why its last attempt was sent back."""
        return {
            "requirements": [
                requirement.model_dump(mode="json", exclude=_BOOKKEEPING) for requirement in self._open(run).tree()
            ]
        }

    def read_contracts(self, run: RunId = "") -> Json:
        """The contracts between tasks, with their schemas, versions and consumers."""
        return {
            "contracts": [each.model_dump(mode="json", exclude=_BOOKKEEPING) for each in self._open(run).all(Contract)]
        }

    def read_notes(self, run: RunId = "") -> Json:
        """Each agent's notes, by topic."""
        return {"notes": {memory.id: memory.notes for memory in self._open(run).all(Memory)}}

    def read_diff(self, run: RunId = "") -> Json:
        """What the run's committed epochs have changed."""
        stored = (board := self._open(run)).run()
        store = CommitTransport(board, stored.base).obtain(stored.head)
        diff = cut(store.diff(stored.branch_base, stored.head), _DIFF_CHARACTERS)
        return {"branch": stored.branch, "files": store.changed(stored.branch_base, stored.head), "diff": diff}

    def run_gates(self, base: str = "", only: list[str] = []) -> Json:  # noqa: B006
        """Check the work tree: syntax, lint, build, tests, secrets, invented names, contracts. With `base`, a git
        revision, only what is new since is judged. `only` names gates, such as lint or test_runner."""
        return self.commands.answer(
            "gates", self.commands.place | {"base": base or None, "only": ",".join(only) or None}
        )

    def _open(self, run: str) -> Blackboard:
        return Blackboard.open(self.redis, run or None)
