import pytest

from blackboard.documents import read_document
from blackboard.errors import UsageError
from blackboard.model.plan import Plan
from blackboard.model.requirements import Requirement
from blackboard.store.screenshots import MAX_SCREENSHOTS, keep_screenshot, read_screenshot


def plan_with(tmp_path, steps):
    file = tmp_path / "plan.yaml"
    file.write_text(f"- id: T1\n  description: Do it\n  acceptance_criteria:\n    - browse: {steps}\n")
    return read_document(file, Plan)


def test_steps_are_stored_as_written_and_named_without_a_password(tmp_path):
    [task] = plan_with(
        tmp_path, "[{goto: /login}, {fill: {Age: 3, Gift: true, Password: open}}, {see: 1.10}]"
    ).flattened()
    [criterion] = Requirement.decode(task.encode()).walk_throughs
    filled = {"Age": "3", "Gift": "true", "Password": "open"}
    assert criterion.model_dump() == {"browse": [{"goto": "/login"}, {"fill": filled}, {"see": "1.10"}]}
    assert criterion.title == "browse: goto /login; fill Age = 3, Gift = true, Password = [masked]; see 1.10"


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        ("[]", "a list of steps"),
        ("[{clik: Update}]", "unknown key 'clik'. Did you mean"),
        ("[{click: Update, see: Done}]", "exactly one of"),
        ("[{see: ' '}]", "exactly one of"),
        ("[{goto: 'file:///page.html'}]", "no address of the app"),
        ("[{goto: ' JavaScript:void(0)'}]", "no address of the app"),
    ],
)
def test_a_wrong_step_is_refused_with_its_line(tmp_path, steps, error):
    with pytest.raises(UsageError, match=f"plan.yaml:4: .*{error}"):
        plan_with(tmp_path, steps)


def test_past_the_limit_only_the_final_check_s_screenshots_are_kept(board):
    ids = [keep_screenshot(board, f"picture {number}") for number in range(MAX_SCREENSHOTS + 1)]
    assert read_screenshot(board, ids[-2]) == f"picture {MAX_SCREENSHOTS - 1}" and not ids[-1]
    assert read_screenshot(board, keep_screenshot(board, "final", always=True)) == "final"
