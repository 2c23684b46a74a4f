"""What a person can do from the page. A run is carried out by other processes, so it outlives the dashboard."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from redis import Redis

from blackboard.coordination.wishes import Action, Wish, latest_wish, make_wish
from blackboard.errors import UsageError
from blackboard.model.jobs import Decision
from blackboard.model.run import SHARED_POOL, State
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.config import load_policy, load_settings
from controller.engine import stop_and_reopen
from controller.engine.branch_delivery import deliver
from controller.forge.follower import follow_in_background
from controller.forge.issues import read_issue
from controller.forge.pull_request import publish, remote_of
from controller.runs.cancel_and_resume import (
    check_cap,
    follow_repository,
    is_going_on,
    settings_for,
    start_in_background,
    wish_to_resume,
)
from controller.runs.plan_input import read_plan
from controller.runs.submission import Submission, new_run_id
from controller.steering.continuation import continue_run, request_of
from controller.steering.merge_moved_base import update_run
from controller.views.diffs import delivery
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox


class Resumption(BaseModel):
    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    repo: str = ""


class NewRun(Resumption):
    requirement: str = ""
    issue: str = ""
    model: str | None = None


class Message(BaseModel):
    text: str
    task: str = ""


class Update(BaseModel):
    source: str = Field(default="", pattern=r"^[^\x00]*$")


class Publication(BaseModel):
    follow: bool = False


class Answer(BaseModel):
    id: str
    decision: Literal["APPROVED", "REJECTED"]
    note: str = Field(default="", max_length=20_000)


@dataclass(frozen=True)
class Steering:
    redis: Redis
    redis_url: str | None
    repo: Path
    shared: bool  # whether `maestro serve` and its workers take the new runs

    def submit(self, new: NewRun) -> str:
        requirement = new.requirement.strip()
        if not requirement and not new.issue.strip():
            raise UsageError("The requirement is empty. Say what to build.")
        repository = Repository(self._folder(new.repo))
        issue = 0
        if new.issue.strip():
            issue, requirement = read_issue(repository, new.issue, addition=requirement)
        model = (new.model or "").strip() or None
        settings = load_settings(repository.root, None, model=model, max_cost=new.max_cost)
        policy = load_policy(repository.root, None)
        requirements, contracts = read_plan(None, repository.root, settings.executors(policy))
        submission = Submission(repository, requirement, requirements, contracts, settings, policy, issue=issue)
        id = new_run_id()
        if self.shared:
            submission.create(self.redis, id, SHARED_POOL)
            return id
        open_sandbox(settings.sandbox)
        board = submission.create(self.redis, id, pool=id)
        # The run is listed already, so somebody may have cancelled it.
        self._start(board, board.write(lambda tx: None if latest_wish(tx) else make_wish(tx, Action.RESUME)))
        return id

    def decide(self, board: Blackboard, answer: Answer) -> None:
        def write(tx: Transaction) -> Wish | None:
            stop_and_reopen.decide(tx, answer.id, Decision(answer.decision), answer.note)
            return wish_to_resume(tx) if tx.run().state is State.WAITING else None

        self._start(board, board.write(write))

    def resume(self, board: Blackboard, resumption: Resumption) -> None:
        """As `maestro resume` does: go on with the run, or deliver the branch of one that has ended."""
        if is_going_on(board):
            raise UsageError(f"Run {board.run_id} is going on already.")
        if resumption.repo.strip():
            follow_repository(board, self._folder(resumption.repo))
        if board.run().has_ended:
            _deliver_again(board)
            return
        wanted = resumption.model_dump(include={"max_cost"}, exclude_none=True)
        check_cap(board, resumption.max_cost)
        settings_for(board.run(), wanted)  # A fault in the config is refused here, at once.
        self._start(board, board.write(lambda tx: wish_to_resume(tx, **wanted)))

    def continue_run(self, board: Blackboard, message: Message) -> None:
        continue_run(board, request_of(message.text))
        self._start(board, board.write(wish_to_resume))

    def update(self, board: Blackboard, update: Update) -> None:
        if not update_run(board, update.source.strip()):
            raise UsageError(f"{board.run().branch} is up to date, so there is nothing to merge.")
        self._start(board, board.write(wish_to_resume))

    def publish(self, board: Blackboard, publication: Publication) -> None:
        publish(board, remote_of(board.run()))
        if publication.follow:
            follow_in_background(board, self.redis_url)

    def _start(self, board: Blackboard, wish: Wish | None) -> None:
        if wish:
            start_in_background(board, wish, self.redis_url)

    def _folder(self, typed: str) -> Path:
        """The folder that was meant. Space and quotes around a pasted path are dropped, unless it has them."""
        if "\0" in typed:
            raise UsageError("The repository's path holds a NUL character. Type it again.")
        # `Path` raises for ~typo, and for a name that is too long.
        folders = [self.repo / os.path.expanduser(each) for each in (typed, typed.strip().strip("\"'"))]  # noqa: PTH111
        return next(filter(os.path.isdir, folders), folders[-1])


def _deliver_again(board: Blackboard) -> None:
    run = board.run()
    if not delivery(board)["problem"] and not run.delivery_error:
        raise UsageError(f"Run {run.id} has ended ({run.state}), so there is nothing to resume.")
    deliver(board)
    if problem := delivery(board)["problem"]:
        raise UsageError(problem)
