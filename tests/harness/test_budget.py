"""Budgets on a real Redis, and in whole runs on a scripted model."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from blackboard.errors import NeedsPerson, UsageError
from blackboard.model.jobs import Job, JobStatus
from controller.demo.scripted_model import MODEL, call
from harness.budget import AgentStopped, BudgetTracker, Price, Tokens, usage_of
from harness.policy.settings import Budget
from tests.kit import CALC, task

PRICE = Price(input=1000, output=1000)  # a tenth of a cent for each token


def budget_tracker(board, job="a", cap=None, epoch=1, **budget):
    return BudgetTracker(board.acting_as("agent", job), job, epoch, Budget(**budget), cap)


def never_stops(request):
    return call("write_note", topic="count", note=str(len(request["messages"])))


@pytest.mark.parametrize("cap", [0.3, 2, 9.5])
def test_eight_meters_that_use_all_they_are_granted_stay_under_the_cap(board, cap):
    start = threading.Barrier(8)

    def spend(job):
        own = budget_tracker(board, str(job), cap)
        start.wait()
        with pytest.raises(NeedsPerson, match="--max-cost"):
            while True:
                tokens = 100 + own.reserve(100, 500, PRICE)
                own.board.write(own.settle(Tokens(tokens), PRICE.of(tokens, 0)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(spend, range(8)))
    assert cap - PRICE.of(100, 256) < usage_of(board).cost_usd <= cap + 1e-9


def test_a_model_with_no_price_is_not_free_under_a_cap(board):
    assert budget_tracker(board).reserve(100, 500, None) == 500
    with pytest.raises(UsageError, match="no known price"):
        budget_tracker(board, cap=100).reserve(100, 500, None)


def test_money_held_by_a_job_that_ended_counts_as_spent_and_keeps_nobody_waiting(board):
    budget_tracker(board, "lost", cap=1).reserve(100, 500, PRICE)
    board.write(lambda tx: tx.put(Job(id="lost", source="agent", subject="", queue="", status=JobStatus.DONE)))
    assert 298 <= budget_tracker(board, cap=1).reserve(100, 500, PRICE) <= 300


def test_a_provider_that_bills_more_than_its_price_is_reserved_for_accordingly(board):
    own = budget_tracker(board, cap=2)
    own.reserve(100, 500, PRICE)
    own.board.write(own.settle(Tokens(600), 1.2))
    assert 298 <= own.reserve(100, 500, PRICE) <= 300


def test_cached_tokens_weigh_what_they_cost(board):
    price = Price(input=4, output=20).with_cache_rates_of(Price(input=2, output=10, cached_input=0.1))
    assert price.of(80_000, 0, cached=79_000) == pytest.approx((1000 * 4 + 79_000 * 0.2) / 1e6)
    own = budget_tracker(board, max_tokens_per_task=10_000)
    own.board.write(own.settle(Tokens(80_000, 50, cached=79_000, reasoning=20), None, price))
    assert own.reserve(0, 8000, price) == 10_000 - 1000 - 79_000 // 20 - 50
    usage = usage_of(board)
    assert (usage.tokens, usage.cached_tokens, usage.reasoning_tokens) == (80_050, 79_000, 20)


def test_steps_start_again_in_each_epoch_and_time_does_not(board):
    first = budget_tracker(board, max_steps_per_epoch=1)
    first.board.write(first.settle(Tokens(1), None))
    with pytest.raises(AgentStopped, match="1 steps"):
        first.reserve(1, 500, None)
    assert budget_tracker(board, epoch=2, max_steps_per_epoch=1).reserve(1, 500, None) == 500
    assert not budget_tracker(board, epoch=2).spent_earlier()
    with pytest.raises(AgentStopped, match="minutes"):
        budget_tracker(board, max_wall_time_minutes=1e-12).reserve(1, 500, None)
    assert "minutes" in budget_tracker(board, epoch=2).spent_earlier()


def test_eight_parallel_agents_never_spend_past_the_runs_cap(maestro, project, scripted):
    together = threading.Barrier(8)

    def script(request):
        if len(request["messages"]) == 2:
            together.wait(timeout=300)  # so all eight hold money at once
        return never_stops(request)

    model = scripted(script)
    tasks = [task(f"T{n}", scope=[f"part{n}/**"]) for n in range(8)]
    prices = {MODEL: {"input": 10, "output": 10}}
    ran = maestro.run(project.commit(CALC), tasks, prices=prices, max_cost=1, max_reply_tokens=300)
    usage = ran.json["usage"]
    assert ran.code == 4 and "--max-cost" in ran.json["reason"] and not together.broken, ran
    assert 0.75 < usage["cost_usd"] <= 1 and usage["calls"] == len(model.requests)
    assert usage["cost_usd"] == pytest.approx(usage["tokens"] / 1e5)


def test_an_agent_that_never_stops_is_stopped_at_its_tokens_and_a_person_may_grant_more(maestro, project, scripted):
    scripted(never_stops)
    ran = maestro.run(
        project.commit(CALC), [task()], policy={"backend_agent": {"budget": {"max_tokens_per_task": 9000}}}
    )
    assert ran.code == 4 and "9,000 tokens is spent" in ran.json["reason"], ran
    assert 4500 < ran.json["usage"]["tokens"] <= 9000
    maestro("approve", ran.json["approvals"][0]["id"])
    ran = maestro("resume", "--json")
    assert ran.code == 4 and 9000 < ran.json["usage"]["tokens"] <= 18000, ran
    maestro("reject", ran.json["approvals"][0]["id"])
    ran = maestro("resume", "--json")
    assert (ran.code, ran.json["tasks"][0]["status"]) == (1, "BLOCKED"), ran
