"""SWE-bench Multi: makes tasks of published instances, and writes predictions for their harnesses."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.contract_bench.mining.derived import is_multi, manifest_for, save
from bench.contract_bench.mining.instances import Instance
from bench.contract_bench.origins import clone_of, reading
from bench.contract_bench.results import TrialResult
from bench.contract_bench.task import Origin, is_hidden
from bench.contract_bench.trees import write_files
from blackboard.errors import UsageError
from gates.checks.integrity.outline import outline
from harness.git.command import GitError

_NAMED_ONLY = re.compile(r"^Binary files .* differ$", re.M)  # a patch that holds no content for its file


def load(
    instances: list[Instance], clones: Path | None, suite: Path, pip: list[str], folders: int
) -> Iterator[tuple[str, str]]:
    """For each multi-module instance, its id and why it makes no task, or nothing if it does."""
    suite.mkdir(parents=True, exist_ok=True)
    for instance in (each for each in instances if is_multi(each.touched, folders)):
        id = instance.instance_id
        try:
            if not (suite / id).exists():
                _make(instance, clone_of(f"https://github.com/{instance.repo}", clones), suite, pip)
            yield id, ""
        except GitError as error:
            yield id, f"its patches do not fit its commit ({error})"
        except UsageError as error:
            yield id, str(error)


def _make(instance: Instance, clone: Path, suite: Path, pip: list[str]) -> None:
    with reading(clone) as reader:
        start = reader.tree_of(instance.base_commit)
        for patch in filter(None, map(_without_binary_files, (instance.patch, instance.test_patch))):
            reader.git.raw("apply", "--cached", "--whitespace=nowarn", input=patch.encode(errors="replace"))
        changes = reader.changes(start, reader.git("write-tree"))
        listed = instance.fail_to_pass + instance.pass_to_pass
        files = set(reader.git.paths("ls-files"))
    hidden = {path: content for path, content in changes.items() if is_hidden(path, content)}
    manifest = manifest_for(Origin(repo=clone, commit=instance.base_commit), changes, instance.requirement, pip)
    manifest.deletes = [path for path, content in changes.items() if content is None]
    manifest.must_pass = [id for id in listed if id.partition("::")[0] in files and _is_whole(id)]
    if not set(manifest.must_pass) & set(instance.fail_to_pass):  # Its tests have another runner's names.
        manifest.tests = {path: 1 for path, content in hidden.items() if outline(path, content)}
    if not manifest.test_files:
        raise UsageError("none of its tests can be found")
    with tempfile.TemporaryDirectory(dir=suite) as name:  # a task appears whole, or not at all
        save(folder := Path(name, "task"), manifest, instance.requirement)
        write_files(folder / "hidden", hidden)
        write_files(folder / "reference", {path: each for path, each in changes.items() if path not in hidden})
        folder.rename(suite / instance.instance_id)


def _without_binary_files(patch: str) -> str:
    kept = "".join(part for part in re.split(r"(?m)^(?=diff --git )", patch) if not _NAMED_ONLY.search(part))
    return kept and kept.removesuffix("\n") + "\n"


def _is_whole(id: str) -> bool:
    """Whether the id is complete. The data sets cut one off at the first space in its parameters."""
    return "[" not in id or id.endswith("]")


def write_predictions(results: list[TrialResult], folder: Path, pro: bool = False) -> list[Path]:
    """A file for each system, model and repeat, as a harness takes one patch for an instance."""
    runs: dict[str, dict[str, str]] = {}
    for result in (result for result in results if result.score):
        trial = result.trial
        name = re.sub(r"[^\w.]+", "-", f"{trial.contender} {trial.model} {trial.repeat}")
        if trial.task in runs.setdefault(name, {}):
            raise UsageError(f"{folder} has {trial.task} twice for {name}, under other limits. Keep those apart.")
        runs[name][trial.task] = result.patch_file(folder).read_bytes().decode(errors="replace")
    # Pro's file does not end in .json, which would make it a trial's result.
    files = {folder / (f"{name}.pro" if pro else f"{name}.jsonl"): name for name in runs}
    for file, name in files.items():
        file.write_text((_for_pro if pro else _for_swe_bench)(name, runs[name]), encoding="utf-8")
    return list(files)


def _for_swe_bench(name: str, patches: dict[str, str]) -> str:
    rows = ({"instance_id": id, "model_name_or_path": name, "model_patch": patch} for id, patch in patches.items())
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _for_pro(name: str, patches: dict[str, str]) -> str:
    return json.dumps([{"instance_id": id, "patch": patch, "prefix": name} for id, patch in patches.items()])
