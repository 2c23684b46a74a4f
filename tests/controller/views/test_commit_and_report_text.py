"""Commit messages, and the report as a pull request's description."""

import pytest

from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, Failure, Run
from controller.forge.pull_request import title_for
from controller.views.report import as_markdown, report
from controller.views.text.commit_message import commit_message

LONG = (
    "In app/main/routes.py like() and unlike() end with `return redirect(url_for('main.index'))`, which loses the page."
)


def message(description, earlier=("Add a thing",), **fields):
    run = Run(id="r", requirement="", repo="", base="b", head="b", commit_subjects=list(earlier))
    changed = ["app/main/routes.py", "tests/test_likes.py"]
    attempt = Attempt(id="a", task="T1", number=2, agent="a", epoch=1, base="b", changed=changed, **fields)
    return commit_message(run, Requirement(id="T1", description=description), attempt)


@pytest.mark.parametrize(
    ("earlier", "subject"),
    [
        (["Add a thing", "fix: one"], "Add likes to posts"),
        (["feat(ui): add a thing", "fix: mend it", "Initial commit"], "feat: add likes to posts"),
        (["add a thing.", "mend it."], "add likes to posts."),
        ([], "Add likes to posts"),
    ],
)
def test_a_subject_follows_the_repositorys_style(earlier, subject):
    assert message("Add likes to posts.", earlier, summary="Fixed the lint error") == subject


@pytest.mark.parametrize(
    ("requirement", "subjects", "title"),
    [
        ("Add likes. Show them too.", ["Store likes", "Show likes"], "Add likes"),
        ("Add likes. Show them too.", [], "Add likes"),
        ("Add likes.", ["feat: store likes"], "feat: store likes"),
        (LONG, ["Keep the page", "Test it"], "Keep the page"),
    ],
)
def test_a_pull_requests_title_is_no_cut_off_prompt(requirement, subjects, title):
    assert title_for(Run(id="r", requirement=requirement, repo="", base="b", head="b"), subjects) == title


def test_a_subject_is_never_a_cut_off_prompt_and_nothing_is_lost():
    subject, _, body = message(LONG).partition("\n\n")
    assert subject == "Update app/main/routes.py" and body.replace("\n", " ") == LONG
    clauses = "Send readers back to the page that they came from, so that a like does not lose their place"
    assert message(clauses).startswith("Send readers back to the page that they came from\n\n")


def test_the_authors_message_is_used_but_mentions_nobody_and_closes_nothing():
    written = "fix(likes): Keep the page\n\nAsked for by @owner, at a@b.test. Fixes #12."
    expected = "fix(likes): keep the page\n\nAsked for by owner, at a@b.test. see #12."
    assert message(LONG, ["feat: add a thing"], commit_message=written) == expected


def test_the_report_groups_cases_gives_a_failures_own_line_and_says_what_it_cuts(board):
    output = "=== test session starts ===\nE       assert 6 == 8\n=== 1 failed in 0.1s ==="
    failure = Failure(source="criterion", message=f"T1: `pytest` ended with exit 1:\n{output}")
    facts = {
        "proof": [f"tests/test_a.py::test_sum[{n}-x]" for n in range(60)] + ["tests/test_a.py::test_one[only]"],
        "setback": [failure.model_dump()],
        "assumptions": ["x" * 500],
        "requirement": "Sum it up for the reader of the page.\n\n- **Bold**, for @owner; closes #12",
    }
    markdown = as_markdown(report(board) | facts)
    assert "- `tests/test_a.py::test_sum[60 cases]`\n- `tests/test_a.py::test_one[only]`" in markdown
    assert "T1: `pytest` ended with exit 1: `assert 6 == 8`" in markdown and "session" not in markdown
    assert "(and 100 more characters)" in markdown and "- **Bold**" in markdown
    assert "@owner" not in markdown and "#12" not in markdown


def test_a_huge_report_fits_a_pull_request(board):
    many = [f"{number} " + "*" * 500 for number in range(300)]
    markdown = as_markdown(report(board) | {"assumptions": many, "advice": many, "not_checked": many})
    assert len(markdown) < 65_536 and "And 280 more" in markdown
