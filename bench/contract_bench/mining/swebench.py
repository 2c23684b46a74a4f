"""SWE-bench Multi: reads SWE-bench's instances as tasks, and writes predictions for its harness."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from bench.contract_bench.mining.derived import derive, is_multi, save
from bench.contract_bench.results import TrialResult
from bench.contract_bench.task import Origin
from blackboard.documents import read_text
from blackboard.errors import UsageError
from harness.git.command import ISOLATED, Git, GitError

_MAX_CHARACTERS = 2**30

# The published data sets hold these lists as JSON text.
Tests = Annotated[list[str], BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)]


class SweBenchInstance(BaseModel):
    instance_id: str = Field(pattern=r"^\w[\w.-]*$")
    repo: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    base_commit: str = Field(pattern=r"^[0-9a-f]{7,64}$")
    problem_statement: str = Field(min_length=1)
    patch: str
    test_patch: str
    FAIL_TO_PASS: Tests
    PASS_TO_PASS: Tests = []

    @property
    def touched(self) -> set[str]:
        return set(re.findall(r'^diff --git .* "?b/(.+?)"?\r?$', self.patch, re.M))


def read_instances(file: Path) -> list[SweBenchInstance]:
    """From a JSON array, or JSON lines."""
    text = read_text(file, _MAX_CHARACTERS)
    instances: list[SweBenchInstance] = []
    try:
        lines = (line for line in text.split("\n") if line.strip())
        for record in json.loads(text) if text.lstrip().startswith("[") else map(json.loads, lines):
            instances.append(SweBenchInstance.model_validate(record))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']}"
        raise UsageError(f"{file}: record {len(instances) + 1} is no SWE-bench instance ({cause}).") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file}: record {len(instances) + 1} is not JSON ({error}). Give .json or .jsonl.") from error
    return instances


def load(
    instances: list[SweBenchInstance], clones: Path, suite: Path, pip: list[str], folders: int
) -> Iterator[tuple[str, str]]:
    """For each multi-module instance, its id and why it makes no task, or nothing if it does."""
    suite.mkdir(parents=True, exist_ok=True)
    for instance in instances:
        id = instance.instance_id
        repo = clones / instance.repo.replace("/", "__")
        if not is_multi(instance.touched, folders):
            continue
        if not repo.is_dir():
            yield id, f"clone {instance.repo} to {repo}"
            continue
        try:
            if not (suite / id).exists():
                _make(instance, repo, suite, pip)
            yield id, ""
        except GitError as error:
            yield id, f"its commit or its patches do not fit {repo} ({error})"


def _make(instance: SweBenchInstance, repo: Path, suite: Path, pip: list[str]) -> None:
    source = Git(repo, ISOLATED)
    origin = Origin(repo=repo, commit=source("rev-parse", "--verify", f"{instance.base_commit}^{{commit}}"))
    with tempfile.TemporaryDirectory(dir=suite) as name:  # the clone is only read
        git = Git(Path(name), ISOLATED)
        git("init", "--quiet")
        objects = source("rev-parse", "--path-format=absolute", "--git-path", "objects")
        git = git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=objects)
        git("read-tree", origin.commit)
        for patch in filter(None, (instance.patch, instance.test_patch)):
            git.raw("apply", "--cached", "--whitespace=nowarn", input=patch.encode(errors="replace"))
        task = derive(Path(name, "task"), git, origin, git("write-tree"), instance.problem_statement, pip)
        must_pass = instance.FAIL_TO_PASS + instance.PASS_TO_PASS
        save(task.folder, task.manifest.model_copy(update={"must_pass": must_pass}))
        task.folder.rename(suite / instance.instance_id)


def write_predictions(results: list[TrialResult], folder: Path) -> list[Path]:
    """A file for each system, model and repeat, as the harness takes one patch for an instance."""
    runs: dict[str, dict[str, str]] = {}
    for result in (result for result in results if result.score):
        trial = result.trial
        name = re.sub(r"[^\w.]+", "-", f"{trial.contender} {trial.model} {trial.repeat}")
        if trial.task in runs.setdefault(name, {}):
            raise UsageError(f"{folder} has {trial.task} twice for {name}, under other limits. Keep those apart.")
        runs[name][trial.task] = result.patch_file(folder).read_bytes().decode(errors="replace")
    for name, patches in runs.items():
        rows = ({"instance_id": id, "model_name_or_path": name, "model_patch": patch} for id, patch in patches.items())
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return [folder / f"{name}.jsonl" for name in runs]
