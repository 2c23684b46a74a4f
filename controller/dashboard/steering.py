"""What a person can do from the page. A run is carried out by other processes, so it outlives the dashboard."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from redis import Redis

from blackboard.model.jobs import Decision
from blackboard.model.run import SHARED_POOL, State
from blackboard.store.board import Blackboard
from controller.config import load_policy, load_settings
from controller.engine import stopping
from controller.runs.cancel_and_resume import resume_in_background
from controller.runs.plan_input import read_plan
from controller.runs.submission import Submission, new_run_id
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox


class Cap(BaseModel):
    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class Wish(Cap):
    requirement: str
    repo: str = Field(default="", pattern=r"^[^\x00]*$", max_length=4000)
    model: str | None = None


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

    def submit(self, wish: Wish) -> str:
        repository = Repository(self.repo / os.path.expanduser(wish.repo))  # noqa: PTH111 (Path raises for ~typo)
        settings = load_settings(repository.root, None, model=wish.model, max_cost=wish.max_cost)
        policy = load_policy(repository.root, None)
        requirements, contracts = read_plan(None, repository.root, settings.executors(policy))
        submission = Submission(repository, wish.requirement.strip(), requirements, contracts, settings, policy)
        id = new_run_id()
        if self.shared:
            submission.create(self.redis, id, SHARED_POOL)
        else:
            open_sandbox(settings.sandbox)
            resume_in_background(submission.create(self.redis, id, pool=id), self.redis_url)
        return id

    def decide(self, board: Blackboard, answer: Answer) -> None:
        board.write(lambda tx: stopping.decide(tx, answer.id, Decision(answer.decision), answer.note))
        if board.run().state is State.WAITING:
            resume_in_background(board, self.redis_url)

    def resume(self, board: Blackboard, cap: Cap) -> None:
        if cap.max_cost is not None and board.run().resumes_at:
            board.write(lambda tx: tx.run().settings.update(max_cost=cap.max_cost))
        resume_in_background(board, self.redis_url)
