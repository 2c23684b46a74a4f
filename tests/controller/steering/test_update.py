"""`maestro update` in whole runs. Agents are shell commands."""

import shutil

import pytest

from tests.controller.steering.test_continue import ONLY_TESTS, by_prompt
from tests.kit import CALC, NO_TOOLS, ONCE, Project, task

TWICE = {
    "twice.py": "import calc\n\n\ndef twice(n):\n    return calc.add(n, n)\n",
    "tests/test_twice.py": "from twice import twice\n\n\ndef test_twice():\n    assert twice(2) == 4\n",
}
RENAMED = {path: CALC[path].replace("add", "plus") for path in ("calc.py", "tests/test_add.py")}


def parents(project, revision):
    return project.git("rev-parse", f"{revision}^@").split()


def test_a_clean_merge_that_breaks_a_test_is_caught_and_fixed(maestro, project):
    agents = by_prompt(U1={"twice.py": TWICE["twice.py"].replace("add", "plus")}, T1=TWICE)
    first = maestro.run(project.commit(CALC), [task()], agents=agents, qa_gates=ONLY_TESTS).json
    assert "up to date" in maestro("update").err and maestro("update", "--from", "nowhere").code == 2
    assert "already" in maestro("update", "--from", first["branch"]).err
    main = project.commit(RENAMED).git("rev-parse", "HEAD").strip()

    ran = maestro("update", "--json")
    assert (ran.code, ran.attempts, ran.json["base"]) == (0, {"T1": 1, "U1": 2}, main), ran
    assert parents(project, first["branch"]) == [first["commit"], main]
    assert "calc.plus" in project.on(first["branch"], "twice.py") and not ran.json["changed_expectations"]
    assert sorted(each["path"] for each in maestro("diff", "--json").json["files"]) == sorted(TWICE)


@pytest.mark.extended
def test_a_conflict_is_resolved_and_no_marker_lands(maestro, project):
    agents = by_prompt(BOTH={"list.txt": "ours\ntheirs\n"}, U1={}, T1={"list.txt": "ours\n"})
    first = maestro.run(project.commit({"list.txt": "old\n"}), [task()], agents=agents, qa_gates=NO_TOOLS, **ONCE).json
    project.commit({"list.txt": "theirs\n", "new.txt": "new\n"})
    ran = maestro("update", "--json")
    assert ran.code == 1 and "conflict markers" in ran.json["reason"], ran
    assert (ran.json["commit"], ran.json["base"]) == (first["commit"], first["base"])
    assert project.git("rev-parse", first["branch"]).strip() == first["commit"]

    ran = maestro("continue", "Keep BOTH lines", "--json")
    assert ran.code == 0 and project.on(first["branch"], "list.txt") == "ours\ntheirs\n", ran
    assert parents(project, first["branch"]) == [first["commit"], project.git("rev-parse", "main").strip()]


@pytest.mark.extended
def test_a_base_with_older_side_branches_is_merged_and_the_run_moves_to_another_machine(maestro, project, tmp_path):
    project.commit({"a.txt": "first\n"}).git("branch", "side")
    project.commit({"a.txt": "second\n"})
    shutil.copytree(project.root, tmp_path / "old")
    agents = by_prompt(MORE={"more.txt": "2"}, T1={"one.txt": "1"})
    tasks = [task(run="git log --oneline && test -s one.txt")]
    assert maestro.run(project, tasks, agents=agents, qa_gates=NO_TOOLS, **ONCE).code == 0
    project.git("switch", "--quiet", "side")
    project.commit({"side.txt": "first\n"}).git("switch", "--quiet", "main")
    project.git("merge", "--quiet", "--no-edit", "side")
    ran = maestro("update", "--json")
    assert (ran.code, ran.attempts) == (0, {"T1": 1, "U1": 1}), ran

    clone = Project(tmp_path / "clone")
    clone.git("pull", "--quiet", tmp_path / "old", "main")
    assert maestro("export", "-o", tmp_path / "run.zip").code == maestro("prune", ran.json["run_id"]).code == 0
    assert (imported := maestro("import", tmp_path / "run.zip", "--repo", clone.root)).code == 0, imported
    ran = maestro("continue", "Add MORE", "--json")
    assert ran.code == 0 and clone.on(ran.json["branch"], "side.txt") == "first\n", ran
    clone.git("fsck", "--full")
