"""Going back in a run, repeating it, moving it and deleting it. The model is scripted."""

import json
import zipfile
from pathlib import Path

import pytest
import yaml

from blackboard.errors import UsageError
from blackboard.model.memory import Memory
from blackboard.model.requirements import Status
from controller.demo.scripted_model import call
from controller.runs.export_import import import_run
from harness.git.command import Git
from tests.kit import FINISH, NO_TOOLS, Maestro, Project, task, writes

pytestmark = pytest.mark.private_redis

TASKS = [
    task("T1", scope=["one.txt"], run="test -s one.txt"),
    task("T2", "frontend_agent", scope=["two.txt"], run="test -s two.txt", dependencies=["T1"]),
]
AGENTS = {"backend_agent": writes({"one.txt": "1"}), "frontend_agent": writes({"two.txt": "2"}, {"two.txt": "again"})}
LENT = {"api_base": "http://models.invalid", "setup_env": ["TOKEN", "MODE=1"]}


def files_on(project, branch):
    return project.git("ls-tree", "--name-only", branch).split()


def test_a_run_is_rolled_back_moved_to_another_machine_and_finished_there(maestro, project, tmp_path):
    done = maestro.run(project.commit({"README": "x"}), TASKS, agents=AGENTS, qa_gates=NO_TOOLS, **LENT)
    assert done.code == 0, done
    id, branch = done.json["run_id"], done.json["branch"]
    folder = maestro.home / "runs" / id
    store = Git(folder / "code.git")
    statuses = {n["id"]: n["status"] for n in yaml.safe_load(store("show", "epoch-1:requirements.yaml"))}
    assert statuses == {"T1": "DONE", "T2": "PENDING"}
    assert yaml.safe_load(store("show", "epoch-1:log.yaml"))[-1]["action_type"] == "SNAPSHOT"
    assert store("rev-parse", "epoch-2^") == done.json["commit"]
    assert not list(folder.glob("workspaces/*"))

    refused = maestro("rollback", "--to", "7")
    assert refused.code == 2 and "0, 1, 2" in refused.err
    assert maestro("rollback", "--to", "0").code == 0 and files_on(project, branch) == ["README"]
    assert maestro("rollback", "--to", "2", "--json").json["commit"] == done.json["commit"]
    assert maestro("rollback").code == 0 and files_on(project, branch) == ["README", "one.txt"]
    with maestro.board() as board:
        assert [leaf.status for leaf in board.tree().tasks] == [Status.DONE, Status.PENDING]
        assert [memory.id for memory in board.all(Memory)] == ["backend_agent"]
        events = board.events()

    file, other, clone = tmp_path / "run.zip", Maestro(tmp_path / "other"), Project(tmp_path / "clone")
    clone.git("pull", "--quiet", project.root, "main")
    assert maestro("export", "-o", file).code == 0
    assert id in maestro("prune", "--older-than", "0").out and not folder.exists()
    assert maestro("status", id).code == 2
    try:
        imported = other("import", file, "--repo", clone.root)
        assert imported.code == 0 and "keys to http://models.invalid." in imported.err, imported
        assert "variables TOKEN." in imported.err
        assert files_on(clone, branch) == ["README", "one.txt"]
        resumed = other("resume", "--json")
        assert resumed.code == 0 and clone.on(branch, "two.txt") == "again", resumed
        with other.board() as board:
            assert board.events()[: len(events)] == events
            with pytest.raises(UsageError, match="here already"):
                import_run(board.redis, file, None)
    finally:
        other.close()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot be read"),
        (b"PK\x03\x04 cut short", "damaged"),
        ({"format": 99}, "Upgrade Maestro"),
        ({"format": 1, "run": {}, "keys": {}}, "damaged"),
    ],
)
def test_a_bad_export_is_refused_and_nothing_is_imported(redis, tmp_path, content, said):
    file = tmp_path / "run.zip"
    if isinstance(content, bytes):
        file.write_bytes(content)
    elif content:
        with zipfile.ZipFile(file, "w") as zipped:
            zipped.writestr("run.json", json.dumps(content))
    with pytest.raises(UsageError, match=said):
        import_run(redis, file, None)
    assert not redis.keys()


def test_a_plan_is_printed_carried_out_and_replayed_with_no_model(maestro, project, scripted, tmp_path):
    source = tmp_path / "source"
    source.write_text("first")
    planned = {"id": "T1", "description": "Größe: 'yes'", "assignee": "backend_agent", "checks": ["test -s one.txt"]}
    model = scripted(
        {
            "You plan": [call("submit_plan", tasks=[planned | {"scope": ["one.txt"]}], assumptions=["One\nfile"])],
            "": [call("run", command=f"cat {source} > one.txt"), FINISH],
        }
    )
    maestro.env["OPENAI_API_KEY"] = key = "a key that only the worker has"
    flags = maestro.flags(project.commit({"README": "x"}), qa_gates=NO_TOOLS, sandbox="none")
    flags.remove("--json")
    printed = maestro("run", "Write one", "--plan-only", *flags)
    assert printed.code == 0 and len(model.requests) == 1 and project.git("branch").split() == ["*", "main"], printed
    (tmp_path / "plan.yaml").write_text(printed.out)

    done = maestro("run", "--plan", tmp_path / "plan.yaml", "--json", *flags)
    assert done.code == 0 and "Größe: 'yes'" in model.requests[-1]["messages"][1]["content"], done
    stored = [file.read_bytes() for file in Path(maestro.home, "redis").rglob("*.aof")]
    assert b"one.txt" in b"".join(stored) and key.encode() not in b"".join(stored)

    del maestro.env["OPENAI_API_KEY"]
    same = maestro("replay", "--json")
    assert same.code == 0 and project.git("diff", done.json["commit"], same.json["commit"]) == "", same
    source.write_text("second")
    other = maestro("replay", "--json")
    assert other.code == 1 and "Step 3 of job T1-a1 differs: `run`" in other.json["reason"], other
    assert len(model.requests) == 3
