"""Budgets: tokens and wall time for a task, steps for an epoch, money for a run."""

import time
from dataclasses import dataclass

from blackboard.board import Blackboard
from blackboard.documents import Document
from blackboard.entity import Entity
from blackboard.errors import NeedsPerson
from blackboard.subscription import Subscription
from blackboard.transaction import Change, Reader, Transaction
from harness.policy import Budget

_SHORTEST_REPLY = 256  # tokens; less is not worth paying for


class BudgetSpent(Exception):
    """The agent must stop. The loop replans."""


class Price(Document):
    """US dollars for a million tokens."""

    input: float
    output: float

    def of(self, read: int, written: int) -> float:
        return (read * self.input + written * self.output) / 1e6


class Usage(Entity):
    """What the whole run has spent. It survives rollbacks."""

    kind = "usage"

    id: str = "run"
    tokens: int = 0
    cost_usd: float = 0
    calls: int = 0
    unpriced_calls: int = 0
    reserved: dict[str, float] = {}  # by job, for calls in flight

    @classmethod
    def key_of(cls, id: str) -> str:
        return cls.kind


class Spend(Entity):
    """What one task, or one job that belongs to no task, has spent."""

    kind = "spend"

    agent: str = ""
    tokens: int = 0
    cost_usd: float = 0
    seconds: float = 0
    steps: dict[str, int] = {}  # by epoch


def usage_of(reader: Reader) -> Usage:
    return reader.find(Usage, "run") or Usage()


@dataclass
class Meter:
    """Reserves before a model call and settles after it, so that parallel agents cannot overshoot together."""

    board: Blackboard
    account: str
    epoch: int
    budget: Budget
    max_cost: float | None

    def __post_init__(self) -> None:
        self._since = time.monotonic()

    def steps_left(self) -> int:
        return self.budget.max_steps_per_epoch - self._spend().steps.get(str(self.epoch), 0)

    def seconds_left(self) -> float:
        return self.budget.max_wall_time_minutes * 60 - self._spend().seconds - (time.monotonic() - self._since)

    def check_time(self) -> None:
        if self.seconds_left() <= 0:
            raise BudgetSpent(f"its budget of {self.budget.max_wall_time_minutes:g} minutes is spent")

    def reserve(self, request_bytes: int, longest_reply: int, price: Price | None) -> int:
        """Admit one call, and return the most tokens that its reply may have."""
        self.check_time()
        if self.steps_left() <= 0:
            raise BudgetSpent(f"its budget of {self.budget.max_steps_per_epoch} steps in an epoch is spent")
        tokens_left = self.budget.max_tokens_per_task - self._spend().tokens - request_bytes // 4
        if tokens_left < _SHORTEST_REPLY:
            raise BudgetSpent(f"its budget of {self.budget.max_tokens_per_task:,} tokens is spent")
        longest_reply = min(longest_reply, tokens_left)
        if self.max_cost is None or price is None:
            return longest_reply
        cap = self.max_cost

        def hold(tx: Transaction) -> int | None:
            usage = tx.ensure(Usage())
            others = sum(amount for job, amount in usage.reserved.items() if job != self.board.job)
            room = cap - usage.cost_usd - others - price.of(request_bytes, 0)  # no token is shorter than a byte
            if room < price.of(0, longest_reply) and others:
                return None  # they will settle for less than they hold
            if room < price.of(0, min(_SHORTEST_REPLY, longest_reply)):
                raise NeedsPerson(
                    f"The cap of ${cap:g} leaves no room for another model call (${usage.cost_usd:.4f} is spent). "
                    "Resume with a higher --max-cost."
                )
            reply = min(longest_reply, int(room / price.of(0, 1))) if price.output else longest_reply
            usage.reserved[self.board.job] = price.of(request_bytes, reply)
            tx.log("BUDGET_RESERVE", self.account, note=f"${usage.reserved[self.board.job]:.4f}")
            return reply

        if (granted := self.board.write(hold)) is None:
            with Subscription(self.board, [Usage.kind]) as subscription:
                while (granted := self.board.write(hold)) is None:
                    subscription.changes(wait=1)
            self._since = time.monotonic()  # waiting for money is not the task's time
        return granted

    def settle(self, tokens: int, cost: float | None) -> Change:
        """The change that books a call. `cost` is None for a model with no known price."""
        book_time = self.book_time()

        def book(tx: Transaction) -> None:
            book_time(tx)
            usage, spend = tx.ensure(Usage()), tx.get(Spend, self.account)
            usage.reserved.pop(self.board.job, None)
            usage.calls += 1
            usage.unpriced_calls += cost is None
            spend.steps[str(self.epoch)] = spend.steps.get(str(self.epoch), 0) + 1
            for account in (usage, spend):
                account.tokens += tokens
                account.cost_usd += cost or 0

        return book

    def book_time(self) -> Change:
        elapsed, self._since = time.monotonic() - self._since, time.monotonic()

        def book(tx: Transaction) -> None:
            tx.ensure(Spend(id=self.account, agent=self.board.agent)).seconds += round(elapsed, 3)

        return book

    def _spend(self) -> Spend:
        return self.board.find(Spend, self.account) or Spend(id=self.account)


def release(tx: Transaction, job: str) -> None:
    """Give back what a job holds for a call that will not be settled."""
    if usage := tx.find(Usage, "run"):
        usage.reserved.pop(job, None)
