"""Budgets: tokens and wall time for a task, steps for an epoch, money for a run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from blackboard.coordination.subscription import Subscription
from blackboard.documents import Document
from blackboard.errors import CapReached, UsageError
from blackboard.model.entity import Entity
from blackboard.model.jobs import Job, JobStatus
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Change, Reader, Transaction

if TYPE_CHECKING:  # `maestro status` reads the spending, and must not wait for the policy's parsers
    from harness.policy.settings import Budget

_SHORTEST_REPLY = 256  # tokens; less is not worth paying for
_USUAL_CACHE_RATE = 0.1  # of the price of input


class AgentStopped(Exception):
    """The agent must stop. The loop replans."""


class Price(Document):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # by default, as `input`
    cache_write: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    def of(self, read: int, written: int, cached: int = 0, cache_written: int = 0) -> float:
        """`cached` and `cache_written` are among the tokens that were read."""
        cost = read * self.input + written * self.output
        for tokens, rate in ((cached, self.cached_input), (cache_written, self.cache_write)):
            if rate is not None:
                cost += tokens * (rate - self.input)
        return cost / 1e6

    def with_cache_rates_of(self, listed: "Price | None") -> "Price":
        """With the cache's rates that it lacks, in the proportion in which the model's listing has them."""
        if not listed or not listed.input:
            return self
        rates = listed.model_dump(include={"cached_input", "cache_write"}, exclude_none=True)
        scaled = {name: rate * self.input / listed.input for name, rate in rates.items()}
        return Price(**(scaled | self.model_dump(exclude_none=True)))


@dataclass(frozen=True)
class Tokens:
    """Of one call."""

    read: int = 0
    written: int = 0
    cached: int = 0  # of those read
    reasoning: int = 0  # of those written

    def discount(self, price: Price | None) -> int:
        """How many of them a task's budget leaves out, so that a cached token weighs what it costs."""
        rate = _USUAL_CACHE_RATE
        if price and price.input and price.cached_input is not None:
            rate = min(price.cached_input / price.input, 1)
        return round(self.cached * (1 - rate))

    def __str__(self) -> str:
        cached = f" ({self.cached} cached)" if self.cached else ""
        reasoning = f" ({self.reasoning} reasoning)" if self.reasoning else ""
        return f"{self.read} tokens in{cached}, {self.written} out{reasoning}"


class Usage(Entity):
    """What the whole run has spent. It survives rollbacks."""

    kind = "usage"

    id: str = "run"
    tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float = 0
    calls: int = 0
    unpriced_calls: int = 0
    reserved: dict[str, float] = {}  # by job, for calls in flight
    forfeited_usd: float = 0  # held for calls that were cut off. The provider may bill them, so the cap counts them
    overrun: float = 1  # the most by which a call has exceeded its price; later ones reserve that many times as much

    @classmethod
    def key_of(cls, id: str) -> str:
        return cls.kind


class Spend(Entity):
    """What one task, or one job that belongs to no task, has spent."""

    kind = "spend"

    agent: str = ""
    tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    discounted_tokens: int = 0  # that the budget leaves out, as the cache made them cheap
    cost_usd: float = 0
    seconds: float = 0
    steps: dict[str, int] = {}  # by epoch
    grants: int = 0  # how often a person has granted its tokens and time again
    stopped: str = ""  # why, if its tokens or time ran out
    stopped_in: int = 0  # that epoch


def usage_of(reader: Reader) -> Usage:
    return reader.find(Usage, "run") or Usage()


@dataclass
class BudgetTracker:
    """Reserves before a model call and settles after it, so that parallel agents cannot overshoot together."""

    board: Blackboard
    account: str
    epoch: int
    budget: "Budget"
    max_cost: float | None

    def __post_init__(self) -> None:
        self._since = time.monotonic()
        self._priced = 0.0  # the call in flight, at most, by its listed price

    def seconds_left(self, spend: Spend | None = None) -> float:
        spend = spend or self._spend()
        allowed = self.budget.max_wall_time_minutes * 60 * (1 + spend.grants)
        return allowed - spend.seconds - (time.monotonic() - self._since)

    def check_time(self, spend: Spend | None = None) -> None:
        if self.seconds_left(spend) <= 0:
            raise self._spent(f"{self.budget.max_wall_time_minutes:g} minutes")

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """For a wait that is not the task's time, as for money or for a provider."""
        waiting_since = time.monotonic()
        yield
        self._since += time.monotonic() - waiting_since

    def spent_earlier(self) -> str:
        """Why the task was stopped, if its tokens or time ran out in an earlier epoch."""
        spend = self._spend()
        return spend.stopped if spend.stopped_in < self.epoch else ""

    def renew(self) -> None:
        """Grant a stopped task its tokens and time once more."""

        def grant(tx: Transaction) -> None:
            spend = tx.get(Spend, self.account)
            spend.grants = spend.grants + bool(spend.stopped)
            spend.stopped = ""
            tx.log("BUDGET_GRANT", self.account)

        self.board.write(grant)

    def reserve(self, request_bytes: int, longest_reply: int, price: Price | None) -> int:
        """Admit one call, and return the most tokens that its reply may have."""
        self.check_time(spend := self._spend())
        if spend.steps.get(str(self.epoch), 0) >= self.budget.max_steps_per_epoch:
            raise self._spent(f"{self.budget.max_steps_per_epoch} steps in an epoch", for_good=False)
        used = spend.tokens - spend.discounted_tokens
        tokens_left = self.budget.max_tokens_per_task * (1 + spend.grants) - used - request_bytes // 4
        if tokens_left < _SHORTEST_REPLY:
            raise self._spent(f"{self.budget.max_tokens_per_task:,} tokens")
        longest_reply = min(longest_reply, tokens_left)
        if (cap := self.max_cost) is None:
            return longest_reply
        if price is None:
            raise UsageError("A model with no known price cannot be called under a money cap. Add it under `prices`.")

        def hold(tx: Transaction) -> int | None:
            return self._hold(tx, cap, price, request_bytes, longest_reply)

        if (granted := self.board.write(hold)) is None:
            with self.clock_stopped(), Subscription(self.board, [Usage.kind]) as subscription:
                while (granted := self.board.write(hold)) is None:
                    subscription.changes(wait=1)
        self._priced = price.of(request_bytes, granted)
        return granted

    def _hold(self, tx: Transaction, cap: float, price: Price, request_bytes: int, longest_reply: int) -> int | None:
        usage = tx.ensure(Usage())
        usage.reserved.pop(self.board.job, None)
        for job in tx.many(Job, list(usage.reserved)):
            if job.status is not JobStatus.RUNNING:  # it will never settle
                forfeit(tx, job.id)
        others = sum(usage.reserved.values())
        left = (cap - usage.cost_usd - usage.forfeited_usd - others) / usage.overrun
        room = left - price.of(request_bytes, 0)  # no token is shorter than a byte
        if room < price.of(0, longest_reply) and others:
            return None  # they will settle for less than they hold
        if room < price.of(0, min(_SHORTEST_REPLY, longest_reply)):
            lost = f", and ${usage.forfeited_usd:.4f} is set aside for calls that were cut off"
            raise CapReached(
                f"The cap of ${cap:g} leaves no room for another model call (${usage.cost_usd:.4f} is spent"
                f"{lost if usage.forfeited_usd else ''}). Resume with a higher --max-cost."
            )
        reply = min(longest_reply, int(room / price.of(0, 1))) if price.output else longest_reply
        usage.reserved[self.board.job] = price.of(request_bytes, reply) * usage.overrun
        tx.log("BUDGET_RESERVE", self.account, note=f"${usage.reserved[self.board.job]:.4f}")
        return reply

    def settle(self, tokens: Tokens, cost: float | None, price: Price | None = None) -> Change:
        """The change that books a call. `cost` is None for a model with no known price."""
        book_time = self.book_time()
        overrun = cost / self._priced if cost and self._priced else 1

        def book(tx: Transaction) -> None:
            book_time(tx)
            usage = tx.ensure(Usage())
            spend = tx.get(Spend, self.account)
            usage.reserved.pop(self.board.job, None)
            usage.overrun = max(usage.overrun, overrun)
            usage.calls += 1
            usage.unpriced_calls += cost is None
            spend.steps[str(self.epoch)] = spend.steps.get(str(self.epoch), 0) + 1
            spend.discounted_tokens += tokens.discount(price)
            for account in (usage, spend):
                account.tokens += tokens.read + tokens.written
                account.cached_tokens += tokens.cached
                account.reasoning_tokens += tokens.reasoning
                account.cost_usd += cost or 0

        return book

    def book_time(self) -> Change:
        elapsed = time.monotonic() - self._since
        self._since = time.monotonic()

        def book(tx: Transaction) -> None:
            tx.ensure(Spend(id=self.account, agent=self.board.agent)).seconds += round(elapsed, 3)

        return book

    def _spend(self) -> Spend:
        return self.board.find(Spend, self.account) or Spend(id=self.account)

    def _spent(self, budget: str, for_good: bool = True) -> AgentStopped:
        cause = f"its budget of {budget} is spent"

        def note(tx: Transaction) -> None:
            if for_good:
                spend = tx.ensure(Spend(id=self.account, agent=self.board.agent))
                spend.stopped = cause
                spend.stopped_in = self.epoch
            tx.log("BUDGET_SPENT", self.account, status="failed", note=budget)

        self.board.write(note)
        return AgentStopped(cause)


def release(tx: Transaction, job: str) -> None:
    """Give back what a job holds for a call that failed."""
    if usage := tx.find(Usage, "run"):
        usage.reserved.pop(job, None)


def forfeit(tx: Transaction, job: str, at_least: float = 0) -> None:
    """Count as spent what a job holds for a call whose answer never came."""
    if usage := tx.ensure(Usage()) if at_least else tx.find(Usage, "run"):
        usage.forfeited_usd += max(usage.reserved.pop(job, 0), at_least)
