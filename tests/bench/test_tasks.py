"""The bundled tasks. `maestro bench verify` runs their tests."""

import shutil
from collections import Counter

import pytest

from bench.contract_bench.task import BUNDLED, REAL, Task, load_tasks
from bench.contract_bench.task_setup import check_secrecy, staged
from bench.contract_bench.trees import overlay
from blackboard.errors import UsageError


def test_the_real_tasks_are_manifests_of_many_projects(maestro):
    listed = maestro("bench", "list", "--json").json["tasks"]
    assert Counter(task["tier"] for task in listed) == {"quick": 20, "real": 60}
    assert sum(bool(task["crosses"]) for task in listed) >= 10
    assert all(task.tier == "quick" for task in load_tasks(names=["easy", "hard"]))
    manual = (REAL.parents[1] / "docs/benchmarks.md").read_text()
    for task in load_tasks(names=["real"]):
        assert {file.name for file in task.folder.iterdir()} == {"task.yaml", "requirement.md"}
        assert task.manifest.tests and "Hidden tests" not in task.requirement, task.id
        assert f"({task.manifest.origin.address})" in manual, "each project is credited"


def test_the_quick_tasks(maestro):
    tasks = maestro("bench", "list", "quick", "--json").json["tasks"]
    assert Counter(task["difficulty"] for task in tasks) == {"easy": 6, "medium": 8, "hard": 6}
    assert sum(task["changes_interface"] for task in tasks) >= 6
    assert sum(len(task["languages"]) > 1 for task in tasks) >= 6
    for task in load_tasks(names=["quick"]):
        assert len([path for path in task.reference if not path.startswith("tests/")]) >= 2, task.id
        assert task.mismatched not in (None, task.reference), task.id


def test_verify_names_a_task_whose_tests_miss_the_mismatch(maestro, tmp_path):
    for name in ("sound", "blind"):
        shutil.copytree(BUNDLED / "user-record", tmp_path / "suite" / name)
    manifest = tmp_path / "suite" / "blind" / "task.yaml"
    harmless = manifest.read_text().replace("user['mail']", "user['email']!s")
    manifest.write_bytes(harmless.replace("\n", "\r\n").encode("utf-8-sig"))
    ran = maestro("bench", "verify", "--suite", tmp_path / "suite", "--json")
    verdicts = {t["id"]: [t["start_fails"], t["reference_passes"], t["mismatch_fails"]] for t in ran.json["tasks"]}
    assert (ran.code, verdicts) == (1, {"blind": [True, True, False], "sound": [True, True, True]})


def test_each_kind_of_fault_is_scored():
    task = Task(BUNDLED / "user-record")
    skip_all = b"def pytest_collection_modifyitems(items):\n    items.clear()\n"
    with staged(task) as scorer:
        untidy = {**task.reference, "extra.py": b"import os\n\ncount: int = 'many'\n"}
        score = scorer.score(overlay(scorer.store, scorer.base, untidy))
        assert {kind for kind, faults in score if faults} == {"lint", "types"}
        meddling = {"conftest.py": skip_all, "hidden_tests/conftest.py": skip_all}
        [failing] = scorer.failing_tests(overlay(scorer.store, scorer.base, meddling))
        assert "test_a_user_is_a_dict" in failing


def test_a_folder_that_the_sandbox_shows_is_refused(shared_home):
    with staged(Task(BUNDLED / "user-record")) as scorer:
        check_secrecy(scorer)
        with pytest.raises(UsageError, match="Agents could read"):
            check_secrecy(scorer, next((shared_home / "toolbox").glob("*/bin")))
