"""The loader, on records of our own that have the published data sets' fields."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from bench.contract_bench.mining.instances import read_instances
from bench.contract_bench.mining.swebench import load
from bench.contract_bench.task import load_tasks
from blackboard.errors import UsageError
from tests.bench.histories import from_zero_to_one


@pytest.fixture
def history(tmp_path):
    return from_zero_to_one(tmp_path / "clones")


@pytest.fixture
def record(history):
    return {
        "instance_id": "p-1",
        "repo": "some/project",
        "base_commit": history.git("rev-parse", "HEAD^").strip(),
        "problem_statement": "N is one, not zéro.",
        "patch": history.git("diff", "HEAD^", "--", "a.py", "lib"),
        "test_patch": history.git("diff", "HEAD^", "--", "tests"),
    }


def loaded(file, history):
    assert list(load(read_instances(file), history.root.parent, file.with_name("suite"), [], 2)) == [("p-1", "")]
    return load_tasks(file.with_name("suite"))[0]


@pytest.mark.extended
def test_from_instances_to_predictions(maestro, history, record, tmp_path):
    record |= {"FAIL_TO_PASS": '["tests/test_n.py::test_n"]', "PASS_TO_PASS": ["tests/test_n.py::test_old"]}
    too_small = record | {"instance_id": "p-2", "patch": history.git("diff", "HEAD^", "--", "lib")}
    records = [record, too_small, record | {"instance_id": "p-3", "repo": "no/clone"}]
    file, suite = tmp_path / "instances.jsonl", tmp_path / "suite"
    file.write_bytes("".join(f"{json.dumps(each, ensure_ascii=False)}\r\n" for each in records).encode("utf-8-sig"))
    said = maestro("bench", "load", file, "--clones", history.root.parent, "--suite", suite)
    assert "p-1: kept" in said.out and "p-2" not in said.out and "clone no/clone" in said.out, said

    ran = maestro("bench", "run", "--suite", suite, "--scripted", "--systems", "single")
    assert ": passed" in ran.out, ran
    prediction = json.loads((maestro.home / maestro("bench", "predictions").out.strip()).read_text())
    assert list(prediction) == ["instance_id", "model_name_or_path", "model_patch"]
    history.git("checkout", "--quiet", "HEAD^")
    history.write({"prediction": prediction["model_patch"]}).git("apply", "prediction")
    assert (prediction["instance_id"], (history.root / "lib/c.py").read_text()) == ("p-1", "N = 1\n")
    [for_pro] = json.loads((maestro.home / maestro("bench", "predictions", "--pro").out.strip()).read_text())
    assert (for_pro["instance_id"], for_pro["patch"]) == ("p-1", prediction["model_patch"])
    assert maestro("bench", "report").code == 0


def test_pro_has_its_own_spelling_and_more_to_tell(history, record, tmp_path):
    record |= {"fail_to_pass": "['tests/test_n.py::test_n']", "pass_to_pass": "['tests/test_n.py::test_old[a']"}
    record |= {"requirements": "- In each module", "interface": None}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), tmp_path / "test.parquet")
    task = loaded(tmp_path / "test.parquet", history)
    assert task.requirement == "N is one, not zéro.\n\n## Requirements\n\n- In each module"
    assert task.manifest.must_pass == ["tests/test_n.py::test_n"]


def test_evo_has_a_file_for_each_instance_and_patches_that_only_name_a_binary(history, record, tmp_path):
    logo = "diff --git a/l.png b/l.png\nnew file mode 100644\nindex 0000000..1234567\n"
    record["patch"] += f"{logo}Binary files /dev/null and b/l.png differ\n"
    (tmp_path / "instances").mkdir()
    text = json.dumps(record | {"FAIL_TO_PASS": ["tests/test_n.py::test_n"], "PRs": []}, indent=2)
    (tmp_path / "instances/p-1.json").write_text(text)
    assert set(loaded(tmp_path / "instances", history).reference) == {"a.py", "lib/b.py", "lib/c.py"}


def test_names_from_another_runner_give_way_to_the_changed_test_files(history, record, tmp_path):
    (tmp_path / "file").write_text(json.dumps([record | {"FAIL_TO_PASS": ["test_n (tests.test_n.Tests)"]}]))
    manifest = loaded(tmp_path / "file", history).manifest
    assert (manifest.must_pass, manifest.tests) == ([], {"tests/test_n.py": 1})


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.json", "{", "record 1 is not JSON"),
        ("a.json", '[{"instance_id": "../up"}]', "instance_id"),
        ("a.json", "[7]", "record 1"),
        ("a.parquet", "{}", "Parquet"),
    ],
)
def test_bad_instances(tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=said):
        read_instances(tmp_path / name)
