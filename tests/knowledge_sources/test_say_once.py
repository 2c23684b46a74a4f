"""One fault that fails many tests is shown to a model once."""

import pytest

from controller.demo.scripted_model import call
from knowledge_sources.context.say_once import each_cause_once, each_traceback_once
from tests.kit import CALC, FINISH, RIGHT, task

PYTEST = ["shop/cart.py:12: in total", "    return add(self)", "shop/sums.py:3: in add", "    1 / 0", "E   Zero"]
PYTHON = ['  File "cart.py", line 12, in total', "    add()", '  File "sums.py", line 3, in add', "    1 / 0", "Zero"]
NODE = ["TypeError: no", "  at add (sums.js:3:1)", "  at total (cart.js:12:5)", "  at run (main.js:1:1)", "  at all"]


@pytest.mark.parametrize(
    ("frames", "files"),
    [(PYTEST, "cart.py, sums.py"), (PYTHON, "cart.py, sums.py"), (NODE, "sums.js, cart.js, main.js")],
)
def test_a_repeated_traceback_keeps_its_test_its_files_and_both_ends(frames, files):
    output = ["test_a", *frames, "test_b", *frames, "test_c", *frames]
    again = [frames[0], f"[3 lines as above, through {files}]", frames[-1]]
    assert each_traceback_once("\n".join(output)).split("\n") == ["test_a", *frames, "test_b", *again, "test_c", *again]


@pytest.mark.parametrize(
    "output",
    ["", "\n" * 50, "def total():\n    a = 1\n    b = 2\n    return a + b\n\n" * 3, "\n".join([*PYTEST, *PYTHON])],
    ids=["nothing", "blank lines", "repeated code", "different tracebacks"],
)
def test_other_output_stays_as_it_is(output):
    assert each_traceback_once(output) == output


def test_tests_with_one_cause_are_all_named_after_the_first():
    cause = "AttributeError: 'Cart' object has no attribute 'total'"
    feedback = [f"a failed: {cause}", "b failed: assert 0", "[lint] F401", f"c failed: {cause}", "d failed: assert 0"]
    assert each_cause_once(feedback) == [feedback[0], "c failed in the same way.", *feedback[1:3], feedback[4]]


@pytest.mark.extended
def test_an_agent_reads_one_cause_once_in_a_command_and_in_its_retry(maestro, project, scripted):
    cases = "".join(f"\n\ndef test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(3))
    project.commit(CALC | {"calc.py": RIGHT, "tests/test_more.py": f"from calc import double\n{cases}"})
    wrong = RIGHT + "\n\ndef inner():\n    raise ValueError('out of order' + '!' * 40)\n"
    wrong = wrong.replace("def double(n):\n", "def double(n):\n    inner()\n")
    first = [call("write_file", path="calc.py", content=wrong), call("run", command="pytest -q --tb=short"), FINISH]
    model = scripted({"Attempt 2": [call("give_up", reason="No way")], "": first})
    maestro.run(project, [task()], max_retries=0)
    assert model.requests[2]["messages"][-1]["content"].count("in inner") == 1
    retry = model.requests[3]["messages"][1]["content"]
    assert (retry.count("out of order!!"), retry.count("failed in the same way")) == (1, 3)
