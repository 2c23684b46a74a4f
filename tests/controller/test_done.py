"""DONE is never false: whole runs through the real command. Agents are shell scripts or a scripted model."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, ONCE, RIGHT, WRONG, planned, replanner, run_writing, task, writes

DOUBLE = "python -m pytest -q tests/test_double.py"
PASSING = {**CALC, "calc.py": RIGHT}


def test_a_fix_that_makes_a_failing_test_pass_is_done(maestro, project):
    ran = run_writing(maestro, project.commit(CALC), {"calc.py": RIGHT})
    assert (ran.code, ran.json["state"], ran.json["epochs"]) == (0, "DONE", 1), ran
    assert ran.json["proof"] == ["tests/test_double.py::test_double"]
    assert project.on(ran.json["branch"], "calc.py") == RIGHT
    assert project.git("rev-parse", ran.json["branch"]).strip() == ran.json["commit"]


@pytest.mark.parametrize("node", [task(run=DOUBLE), task()], ids=["with a criterion", "without"])
def test_a_scripted_model_that_writes_wrong_code_and_says_it_is_finished_fails(maestro, project, scripted, node):
    scripted({"": [call("write_file", path="calc.py", content=WRONG), call("finish", summary="All tests pass!")]})
    ran = maestro.run(project.commit(CALC), [node], max_retries=1)
    assert (ran.code, ran.json["state"]) == (1, "FAIL"), ran
    assert "test_double" in ran.json["reason"]
    assert project.on(ran.json["branch"], "calc.py") == CALC["calc.py"]


def test_breaking_another_test_is_sent_back_until_the_limits_are_spent(maestro, project):
    broken = {"calc.py": RIGHT.replace("a + b", "a - b")}
    ran = run_writing(maestro, project.commit(CALC), broken, qa_retry_limit=1, max_retries=1)
    assert (ran.code, ran.attempts) == (1, {"T1": 4}), ran
    assert "tests/test_add.py::test_add" in ran.json["reason"]
    assert ran.json["commit"] == ran.json["base"]


@pytest.mark.parametrize(
    ("files", "reason"), [({}, "Nothing changed"), ({"extra.py": "X = 1\n"}, "No test notices the change")]
)
def test_no_change_or_one_that_no_test_notices_fails(maestro, project, files, reason):
    ran = run_writing(maestro, project.commit(PASSING), files, task=task(run=DOUBLE), **ONCE)
    assert ran.code == 1 and reason in ran.json["reason"], ran
    assert ran.json["commit"] == ran.json["base"]


def test_a_refactor_needs_only_passing_tests(maestro, project):
    files = {"calc.py": RIGHT.replace("n * 2", "n + n")}
    assert run_writing(maestro, project.commit(PASSING), files, task=task(keeps_behaviour=True)).code == 0


@pytest.mark.parametrize(("changes_tests", "code"), [([], 1), (["tests/test_add.py"], 0)])
def test_a_test_may_go_only_under_changes_tests(maestro, project, changes_tests, code):
    files, node = {"calc.py": RIGHT, "tests/test_add.py": None}, task(changes_tests=changes_tests)
    limits = {"qa_gates": {"test_integrity": False}}  # Proof holds the line by itself.
    ran = run_writing(maestro, project.commit(CALC), files, task=node, **limits)
    assert ran.code == code and ("test_add was deleted" in ran.json["reason"]) == bool(code), ran


@pytest.mark.parametrize(("must_pass", "code"), [([], 0), (["test_double"], 1)])
def test_an_old_failure_is_listed_and_blocks_only_if_it_must_pass(maestro, project, must_pass, code):
    files = {
        "triple.py": "X = 3\n",
        "tests/test_triple.py": "import triple\n\n\ndef test_x():\n    assert triple.X == 3\n",
    }
    node = task(description="Add triple, and leave test_double alone", must_pass=must_pass)
    ran = run_writing(maestro, project.commit(CALC), files, task=node, qa_retry_limit=0, max_retries=0)
    assert ran.code == code, ran
    assert "test_double" in (ran.json["reason"] if code else " ".join(ran.json["not_checked"]))


def test_the_criterion_of_a_node_loaded_as_done_must_hold(maestro, project):
    tasks = [task("T0", status="done", run="test -f promised.txt"), task()]
    ran = maestro.run(project.commit(CALC), tasks, agents={"backend_agent": writes({"calc.py": RIGHT})})
    assert ran.code == 1 and "promised.txt" in ran.json["reason"], ran


def test_with_the_test_gate_and_reviewer_off_the_result_says_what_was_not_checked(maestro, project):
    node = task(acceptance_criteria=["It reads well"])
    ran = run_writing(maestro, project.commit(CALC), {"notes.txt": "x"}, task=node, qa_gates={"test_runner": False})
    caveats = " ".join(ran.json["not_checked"])
    assert ran.code == 0 and "test gate is off" in caveats and "It reads well" in caveats, ran


def test_the_users_edits_index_and_branches_stay_as_they_were(maestro, project):
    project.commit(CALC).write({"staged.txt": "s"}).git("add", "staged.txt")
    project.write({"calc.py": "# my edit\n", "untracked.txt": "u"})
    index, refs = (project.root / ".git/index").read_bytes(), project.git("for-each-ref").splitlines()
    ran = run_writing(maestro, project, {"calc.py": RIGHT})
    assert ran.code == 0 and ran.json["left_out"] == ["calc.py", "staged.txt", "untracked.txt"], ran
    assert "Left out" in ran.err
    assert (project.root / "calc.py").read_text() == "# my edit\n"
    assert (project.root / ".git/index").read_bytes() == index
    assert [ref for ref in project.git("for-each-ref").splitlines() if ran.json["branch"] not in ref] == refs
    assert "staged.txt" not in project.git("ls-tree", ran.json["branch"])


def test_include_dirty_makes_the_uncommitted_files_the_base(maestro, project):
    project.commit({"pyproject.toml": ""}).write(CALC)
    flags = maestro.flags(project, [task()], agents={"backend_agent": writes({"calc.py": RIGHT})})
    ran = maestro("run", *flags, "--include-dirty")
    assert ran.code == 0, ran
    assert project.git("diff", "--name-only", ran.json["base"], ran.json["branch"]) == "calc.py\n"
    assert project.git("fsck", "--no-dangling") == ""


@pytest.mark.parametrize(("on_base", "code", "said"), [(True, 2, "qa_gates.timeouts"), (False, 1, "timed out")])
def test_an_agent_is_blamed_for_tests_that_never_end_only_if_they_ended_before(maestro, project, on_base, code, said):
    endless = {"tests/test_wait.py": "import time\n\n\ndef test_wait():\n    assert time.sleep(999) is None\n"}
    project.commit(CALC | (endless if on_base else {}))
    options = {"qa_gates": {"timeouts": {"test_runner": 8}}, "max_retries": 0, "qa_retry_limit": 0}
    ran = run_writing(maestro, project, {"calc.py": RIGHT, **endless}, **options)
    assert ran.code == code and said in ran.out + ran.err, ran


def test_a_project_that_a_passing_gate_skipped_is_listed_as_not_checked(maestro, project):
    ran = run_writing(maestro, project.commit(CALC | {"web/package.json": "{}"}), {"calc.py": RIGHT})
    assert "test_runner was skipped in part (node in web: package.json has no test script)." in ran.json["not_checked"]


def test_a_commit_that_only_a_revised_plan_proves_is_delivered(maestro, project, scripted):
    scripted(replanner([planned()], [planned(checks=["python -c 'from calc import TRIPLE'"])]))
    agents = {"backend_agent": writes({"calc.py": RIGHT + "\n\nTRIPLE = 3\n"})}
    ran = maestro.run(project.commit(PASSING), text="Add TRIPLE", agents=agents, qa_retry_limit=0)
    assert ran.code == 0 and "TRIPLE" in project.on(ran.json["branch"], "calc.py"), ran


def test_a_prose_criterion_that_a_later_epoch_breaks_is_not_met(maestro, project, scripted):
    def review(request):
        change, _, criteria = request["messages"][1]["content"].partition("# Criteria to judge")
        judgement = {"reason": "README:1", "met": "Usage" not in change.partition("# The diff")[2]}
        return call("submit_review", criteria=[judgement] * ("licence" in criteria), approve=True)

    scripted({"": [review]})
    tasks = [task(acceptance_criteria=["README names the licence"]), task("T2", "frontend_agent", dependencies=["T1"])]
    agents = {
        "backend_agent": writes({"README": "MIT\n", "calc.py": RIGHT}),
        "frontend_agent": writes({"README": "Usage\n"}),
        "review_agent": {},
    }
    ran = maestro.run(project.commit(CALC), tasks, agents=agents, max_retries=0)
    assert ran.code == 1 and "T2 [review] Not met: README names the licence" in ran.json["reason"], ran
