"""Checks what the user asks for, and puts it on the blackboard as a new run."""

import secrets
import time
from dataclasses import dataclass

from redis import Redis, ResponseError

from blackboard.errors import InfrastructureError, UsageError
from blackboard.home import home_folder
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import SHARED_POOL, Run
from blackboard.store.board import Blackboard, create_run
from blackboard.store.snapshots import START, take_snapshot
from blackboard.store.transaction import Transaction
from controller.config import FOLDER
from harness.git.lending import lend_repository
from harness.git.repository import Repository
from harness.git.transport import CommitTransport, checkout_cache_of, store_of
from harness.git.workspace import remove_tree
from harness.policy.settings import Policy
from knowledge_sources.registry import check_names
from knowledge_sources.roles.preflight import agents_with_models
from knowledge_sources.settings import PLANNER, REVIEWER, Settings

MAX_REQUIREMENT = 200_000  # characters


@dataclass(frozen=True)
class Submission:
    repository: Repository
    requirement: str
    requirements: list[Requirement]  # of the user's plan, if there is one
    contracts: list[Contract]
    settings: Settings
    policy: Policy
    include_dirty: bool = False
    plan_only: bool = False
    issue: int = 0

    def __post_init__(self) -> None:
        """Refuse all that can be refused before anything is started or spent."""
        self.repository.head()
        if self.repository.resolve("refs/heads/maestro"):
            raise UsageError(
                "git cannot hold the branch maestro/RUN beside your branch `maestro`. "
                "Rename that: git branch --move maestro NEW-NAME"
            )
        if len(self.requirement) > MAX_REQUIREMENT:
            raise UsageError(f"The requirement is longer than the limit of {MAX_REQUIREMENT:,} characters.")
        if not self.requirement.strip():
            raise UsageError("Say what to build: give the requirement as TEXT, as -f FILE or as --plan FILE.")
        check_names(self.settings, self.policy)
        if not self.settings.executors(self.policy):
            raise UsageError("Every execution agent is disabled. Enable one under `agents` in the config.")
        if not self.requirements and not self.settings.agent(PLANNER).enabled:
            raise UsageError(f"{PLANNER} is disabled, so the run needs --plan FILE.")
        for agent in self.agents_with_models():
            if not self.settings.agent(agent).model:
                other = f", or turn it off with `agents: {{{agent}: {{enabled: false}}}}`" if agent == REVIEWER else ""
                raise UsageError(
                    f"No model is set for {agent}. Give --model any litellm name, such as anthropic/NAME or "
                    f"ollama_chat/NAME, or set MAESTRO_MODEL, or `model` in {FOLDER}/config.yaml{other}. "
                    "With a coding subscription and no key, give --agent claude or another program."
                )

    def agents_with_models(self) -> list[str]:
        return agents_with_models(
            self.settings, self.policy, RequirementTree(self.requirements).unfinished() if self.requirements else None
        )

    def create(self, redis: Redis, id: str, pool: str) -> Blackboard:
        try:
            return self._create(redis, id, pool)
        except (ResponseError, UsageError) as error:  # nothing was stored, so `prune` would never find its folder
            remove_tree(home_folder("runs") / id)
            if isinstance(error, UsageError):
                raise
            raise InfrastructureError(f"Redis refused the run: {error} Nothing was started.") from error

    def _create(self, redis: Redis, id: str, pool: str) -> Blackboard:
        repository = self.repository
        store = store_of(id)
        base = repository.head()
        dirty = repository.dirty()
        store.use_checkout_cache(checkout_cache_of(str(repository.root)))
        if not store.borrow_base(base):
            store.add_base(base, repository.git.pack_without_history(base))
        notices = lend_repository(repository, store, base, remote=pool == SHARED_POOL)
        if self.include_dirty and dirty:
            base = repository.snapshot(store)
            dirty = sorted(set(repository.filtered(dirty)) - set(store.changed(repository.head(), base)))
        run = Run(
            id=id,
            requirement=self.requirement,
            repo=str(repository.root),
            base=base,
            head=base,
            base_branch=repository.current_branch(),
            commit_subjects=[subject[:200] for subject in repository.subjects(20)],
            issue=self.issue,
            left_out=[path for path in dirty if not path.startswith(f"{FOLDER}/")],
            settings=self.settings.model_dump(mode="json"),
            policy=self.policy.model_dump(mode="json"),
            pool=pool,
            user_planned=bool(self.requirements),
            plan_wanted=not self.requirements,
            mends_without_plan=True,
            plan_only=self.plan_only,
            notices=notices,
        )
        board = Blackboard(redis, id)
        share_base = CommitTransport(board, base).publish(base) if pool == SHARED_POOL else None

        def write(tx: Transaction) -> None:
            create_run(tx, run)
            tx.put_all(self.requirements)
            tx.put_all(self.contracts)
            take_snapshot(tx, START)
            if share_base:
                share_base(tx)

        board.write(write)
        return board


def new_run_id() -> str:
    return f"{secrets.token_hex(3)}-{time.strftime('%m%d-%H%M')}"
