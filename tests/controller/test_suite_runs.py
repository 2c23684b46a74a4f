"""How often a run executes the project's whole suite. A test that no change reaches counts the times."""

import psutil
import pytest

from harness.sandbox.threads import cores
from tests.kit import task, wait_until, writes
from tests.shop import CODE, SHOP, WITH_DISCOUNT

pytestmark = pytest.mark.extended


@pytest.fixture
def run(maestro, project, tmp_path):
    """Gives the result of a run, and how many times it ran the suite."""
    tally = tmp_path / "tally"
    counter = f"import os\n\n\ndef test_tally():\n    assert not os.path.exists({str(tmp_path / 'broken')!r})\n"
    counter += f"    with open({str(tally)!r}, 'a') as file:\n        file.write('x')\n"
    project.commit(SHOP | {"tests/test_tally.py": counter})

    def counted(tasks, agents, **config):
        tally.write_text("")
        ran = maestro.run(project, tasks, agents=agents, sandbox="none", **config)
        return ran, len(tally.read_text())

    return counted


def part(name, value=1):
    test = f"from {name} import size\n\n\ndef test_size():\n    assert size() == 1\n"
    return {f"{name}.py": f"def size():\n    return {value}\n", f"tests/test_{name}.py": test}


def test_parallel_tasks_cost_the_base_and_the_merged_tree(run):
    names = ["north", "south", "east", "west"]
    ran, times = run(
        [task(name, name, scope=list(part(name))) for name in names], {name: writes(part(name)) for name in names}
    )
    assert (ran.code, ran.json["epochs"], len(ran.json["proof"]), times) == (0, 1, 4, 2), ran


def test_what_an_attempts_tests_do_not_reach_is_caught_on_the_merged_tree(run, project):
    hidden = "from importlib import import_module\n\n\ndef test_it():\n    assert import_module('nor' + 'th').OLD\n"
    project.commit({"north.py": "OLD = True\n", "tests/test_hidden.py": hidden})
    tasks = [task(name, name, scope=list(part(name))) for name in ("north", "south")]
    ran, _ = run(tasks, {name: writes(part(name)) for name in ("north", "south")}, max_retries=0)
    assert ran.code == 1 and "north [test_runner] tests/test_hidden.py" in ran.json["reason"], ran


def test_a_check_that_is_the_suite_costs_nothing_and_a_second_run_remembers_the_base(run, tmp_path):
    job = [task(run="pytest -q")], {"backend_agent": writes(WITH_DISCOUNT)}
    assert [(ran.code, times) for ran, times in (run(*job), run(*job))] == [(0, 2), (0, 1)]
    (tmp_path / "broken").touch()  # A test now fails for a cause outside the tree, so the base is asked again.
    ran, _ = run([task()], job[1])
    assert ran.code == 0 and "test_tally failed on the base" in " ".join(ran.json["not_checked"]), ran


def test_a_hopeless_task_ends_soon_and_names_its_best_attempt(run, maestro):
    ran, times = run([task()], {"backend_agent": writes({"shop.py": CODE.replace("*", "+")})})
    assert (ran.code, ran.attempts, times) == (1, {"T1": 8}, 3), ran
    assert "`maestro diff --task T1-a8` gives its best one" in ran.json["reason"]
    assert "+    return cents + count" in maestro("diff", "--task", "T1-a8").out


def test_one_task_is_linted_once_though_it_is_judged_three_times(run, tmp_path):
    gates = {"commands": {"lint": f"printf x >> {tmp_path}/lints"}}
    ran, _ = run([task()], {"backend_agent": writes(WITH_DISCOUNT)}, qa_gates=gates)
    assert (ran.code, (tmp_path / "lints").read_text()) == (0, "x"), ran


def test_a_check_that_tasks_share_runs_once_on_the_merged_tree_and_never_beside_another_with_no_sandbox(run, tmp_path):
    def check(name):
        alone = f"mkdir {tmp_path}/busy && sleep 0.5 && rmdir {tmp_path}/busy"
        return f"test ! -e north.py -o ! -e south.py || ({alone} && printf {name} >> {tmp_path}/checks)"

    checks = {"north": [check("s"), check("n")], "south": [check("s")]}
    tasks = [
        task(name, name, scope=list(part(name)), acceptance_criteria=[{"run": each} for each in commands])
        for name, commands in checks.items()
    ]
    ran, _ = run(tasks, {name: writes(part(name)) for name in checks})
    assert (ran.code, (tmp_path / "checks").read_text()) == (0, "sn"), ran


@pytest.mark.skipif(cores() < 2, reason="Criteria get a core each.")
def test_criteria_run_side_by_side_in_the_sandbox(maestro, project):
    """Each waits until this test has seen both, and ended their `sleep`."""
    criteria = [{"run": f"sleep {seconds} || true"} for seconds in (3601, 3602)]
    agents = {"backend_agent": writes(WITH_DISCOUNT)}
    process = maestro.start(
        "run", *maestro.flags(project.commit(SHOP), [task(acceptance_criteria=criteria)], [], agents)
    )

    def sleeping():
        family = set(psutil.Process(process.pid).children(recursive=True))
        running = psutil.process_iter(["cmdline"])
        return [each for each in running if each in family and (each.info["cmdline"] or [""])[0] == "sleep"]

    wait_until(lambda: len(sleeping()) == 2)
    for each in sleeping():
        each.kill()
    assert maestro.finish(process).code == 0
