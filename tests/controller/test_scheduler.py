import pytest

from blackboard.model.requirements import Requirement
from controller.engine.scheduler import overlap, schedule
from harness.policy.settings import Policy
from knowledge_sources.source import Bid


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("src/api/**", "src/ui/**", False),
        ("src/**", "src/ui/page.py", True),
        ("src", "src/ui/**", True),
        ("./src/a.py", "src/a.py", True),
        ("a.py", "b.py", False),
        ("*.py", "src/a.py", True),
        ("*.py", "*.js", False),
        ("*.py", "web/**", True),
        ("tests/test_a*.py", "tests/test_b*.py", False),
        ("tests/test_*.py", "tests/*_api.py", True),
        ("**", "anything.txt", True),
    ],
)
def test_overlap(first, second, expected):
    assert overlap(first, second) == overlap(second, first) == expected


def test_the_best_bid_wins_and_overlapping_tasks_wait_whatever_the_order_of_bids():
    scopes = {"A": "src/**", "B": "src/b.py", "C": "docs/**"}
    ready = [Requirement(id=id, description=id, scope=[scope]) for id, scope in scopes.items()]
    bids = [Bid(subject=id, source=agent, fit=int((id, agent) == ("C", "y"))) for id in scopes for agent in "xy"]
    for order in (bids, bids[::-1]):
        assert [(leaf.id, agent) for leaf, agent in schedule(ready, order, Policy())] == [("A", "x"), ("C", "y")]
