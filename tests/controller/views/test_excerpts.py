"""Titles, the search of the runs, and the assertion in a failure's output."""

import pytest

from blackboard.errors import UsageError
from blackboard.model.run import Run, State
from blackboard.store.board import Blackboard, create_run
from controller.views.run_list import Search, recent_runs, repositories
from controller.views.text.excerpts import assertion_first, title_of


@pytest.mark.parametrize(
    ("requirement", "title"),
    [
        ("## Summary\r\n\r\nTotals are wrong for empty orders. See below.", "Totals are wrong for empty orders."),
        ("<!-- Thanks!\nBe brief. -->\n**Describe the bug**\nThe page hangs", "The page hangs"),
        ("Description: the export drops its last row", "the export drops its last row"),
        ("Fix the bug. Refunds are counted twice. Add a test.", "Fix the bug. Refunds are counted twice."),
        ("# CSV export\n\n- [ ] Add a button to the order page", "CSV export. Add a button to the order page"),
        ("Summary pages load slowly", "Summary pages load slowly"),
        ("## Summary", "## Summary"),
    ],
)
def test_a_title_says_what_the_run_is_about(requirement, title):
    assert title_of(requirement) == title


def test_the_runs_are_searched_and_those_that_begin_alike_are_told_apart(redis):
    opening = "Please resolve the following issue in this repository. Keep the tests green."
    for number in range(60):
        run = Run(id=f"r{number}", requirement=f"{opening} Case {number} breaks.", repo="/shop", base="b", head="b")
        run.state = State.FAIL if number % 2 else State.DONE
        run.ended = run.created
        run.cancelled = number == 1
        run.repo = "/blog" if number < 4 else "/shop"
        Blackboard(redis, run.id).write(lambda tx, run=run: create_run(tx, run))

    def found(**search):
        return [row["run_id"] for row in recent_runs(redis, 10, Search(**search))]

    assert len({row["title"] for row in recent_runs(redis, 33, Search())}) == 33
    assert found(text="BREAKS case 0", repo="/blog") == ["r0"]
    assert (found(state="cancelled"), found(state="failed", repo="/blog")) == (["r1"], ["r3"])
    assert repositories(redis) == ["/blog", "/shop"]
    with pytest.raises(UsageError, match="Did you mean 'cancelled'"):
        found(state="canceled")


@pytest.mark.parametrize(
    ("output", "assertion"),
    [
        ("=== test session starts ===\n>   assert f() == 8\nE       assert 6 == 8\n\nt.py:5: Assert", "assert 6 == 8"),
        (
            "...cut\n=== short test summary info ===\nFAILED t.py::test_f - assert 6 == 8",
            "t.py::test_f - assert 6 == 8",
        ),
        ("F\n======\nTraceback (most recent call last):\nAssertionError: 6 != 8", "AssertionError: 6 != 8"),
        ("> jest\n  ● doubles\n    Expected: 8\n    Received: 6", "Expected: 8\nReceived: 6"),
        ("--- FAIL: TestF\n    f_test.go:9: got 6, want 8\nFAIL", "f_test.go:9: got 6, want 8"),
        ("running 1 test\nassertion `left == right` failed\n  left: 6", "assertion `left == right` failed\nleft: 6"),
        ("Traceback:\n  File x\nKeyError: 'total'", "KeyError: 'total'"),
    ],
)
def test_the_assertion_comes_first_and_no_output_is_lost(output, assertion):
    shown = assertion_first(f"It failed:\n{output}")
    assert shown == f"It failed:\n{assertion}\n\n{output}" == assertion_first(shown)
