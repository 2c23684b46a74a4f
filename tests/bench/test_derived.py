"""The miner and the SWE-bench loader, on a small history of our own."""

import json

import pytest

from bench.contract_bench.mining.derived import is_multi
from bench.contract_bench.mining.swebench import read_instances
from bench.contract_bench.task import load_tasks
from bench.contract_bench.trees import lay_out
from blackboard.errors import UsageError
from tests.kit import Project

pytestmark = pytest.mark.extended


def version(n, test):
    sources = dict.fromkeys(("a.py", "lib/b.py", "lib/c.py"), f"N = {n}\n")
    return sources | {
        "tests/test_n.py": f"import a\n\n\ndef test_old():\n    pass\n\n\ndef test_n():\n    assert {test}\n"
    }


@pytest.fixture
def history(tmp_path):
    project = Project(tmp_path / "clones" / "some__project")
    return project.commit({**version(0, "a.N == 0"), "old.txt": "x"}).commit(
        {**version(1, "a.N == 1"), "old.txt": None}
    )


def test_the_miner_keeps_only_what_fails_before_and_passes_after(maestro, history, tmp_path):
    kept = history.git("rev-parse", "HEAD")[:8]
    history.commit(version(2, "a.N > 0")).commit(version(3, "a.N == 4")).commit({"a.py": "N = 4\n"})
    ran = maestro("bench", "mine", history.root, "--suite", tmp_path / "suite")
    assert (ran.code, ran.out.count("dropped")) == (0, 2), ran
    [task] = load_tasks(tmp_path / "suite")
    assert task.id == f"some__project-{kept}" and task.reference["old.txt"] is None
    assert task.manifest.must_pass == ["tests/test_n.py::test_old", "tests/test_n.py::test_n"]
    start = lay_out(task, tmp_path / "start")
    assert "N = 1" not in start.raw("cat-file", "--batch-all-objects", "--batch").decode(errors="replace")


def test_from_instances_to_predictions(maestro, history, tmp_path):
    def instance(id, *paths, repo="some/project"):
        return {
            "instance_id": id,
            "repo": repo,
            "base_commit": history.git("rev-parse", "HEAD^").strip(),
            "problem_statement": "N is one, not zéro.",
            "patch": history.git("diff", "HEAD^", "--", *paths),
            "test_patch": history.git("diff", "HEAD^", "--", "tests"),
            "FAIL_TO_PASS": '["tests/test_n.py::test_n"]',
            "PASS_TO_PASS": ["tests/test_n.py::test_old"],
        }

    records = [instance("p-1", "a.py", "lib"), instance("p-2", "lib"), instance("p-3", "a.py", "lib", repo="no/clone")]
    file, suite = tmp_path / "instances.jsonl", tmp_path / "suite"
    file.write_bytes("".join(f"{json.dumps(each, ensure_ascii=False)}\r\n" for each in records).encode("utf-8-sig"))
    loaded = maestro("bench", "load", file, "--clones", history.root.parent, "--suite", suite)
    assert "p-1: kept" in loaded.out and "p-2" not in loaded.out and "clone no/clone" in loaded.out, loaded

    ran = maestro("bench", "run", "--suite", suite, "--scripted", "--systems", "single")
    assert ": passed" in ran.out, ran
    prediction = json.loads((maestro.home / maestro("bench", "predictions").out.strip()).read_text())
    assert list(prediction) == ["instance_id", "model_name_or_path", "model_patch"]
    history.git("checkout", "--quiet", "HEAD^")
    history.write({"prediction": prediction["model_patch"]}).git("apply", "prediction")
    assert (prediction["instance_id"], (history.root / "lib/c.py").read_text()) == ("p-1", "N = 1\n")


@pytest.mark.parametrize(
    ("paths", "multi"),
    [
        ("p/a.py p/b.py p/q/c.py", True),
        ("p/a.py p/b.py p/c.py", False),
        ("p/a.py p/q/b.py tests/util.py docs/conf.py README.md web/a.test.ts", False),
    ],
)
def test_what_counts_as_multi(paths, multi):
    assert is_multi(paths.split(), folders=2) is multi


@pytest.mark.parametrize(
    ("text", "said"),
    [("{", "record 1 is not JSON"), ('[{"instance_id": "../up"}]', "instance_id"), ("[7]", "record 1")],
)
def test_bad_instances(tmp_path, text, said):
    (tmp_path / "file").write_text(text)
    with pytest.raises(UsageError, match=said):
        read_instances(tmp_path / "file")
