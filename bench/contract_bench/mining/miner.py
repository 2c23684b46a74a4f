"""`maestro bench mine`: makes tasks from a git history."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.contract_bench.mining.derived import is_multi, manifest_for, save
from bench.contract_bench.scoring.project_tests import Cases, faults_in, passes_by_file
from bench.contract_bench.scoring.scorer import Scorer
from bench.contract_bench.task import Manifest, Origin, Task
from bench.contract_bench.task_setup import staged
from bench.contract_bench.trees import overlay
from blackboard.errors import MaestroError, UsageError
from gates.checks.proof.change import is_test_side
from harness.git.command import ISOLATED, Git, GitError

_MOST_FILES = 30  # more is a release, a move or a change of style
_NAMED_TESTS = 20


class Unfit(MaestroError):
    """A commit makes no task."""


@dataclass(frozen=True)
class Miner:
    repo: Path
    suite: Path
    pip: list[str]
    folders: int
    sandbox: str
    address: str = ""  # recorded in place of `repo`

    @property
    def _git(self) -> Git:
        return Git(self.repo, ISOLATED)

    def latest(self, depth: int) -> list[str]:
        """The candidates among so many of the latest commits."""
        try:
            history = self._git("rev-list", "--no-merges", "--min-parents=1", f"--max-count={depth}", "HEAD").split()
        except (GitError, OSError) as error:
            raise UsageError(f"{self.repo} is no git repository with a commit. Give the folder of a clone.") from error
        return [commit for commit in history if not self._objection(commit)]

    def named(self, revisions: list[str]) -> list[str]:
        try:
            return [self._git("rev-parse", "--verify", "--end-of-options", f"{each}^{{commit}}") for each in revisions]
        except (GitError, OSError) as error:
            raise UsageError(f"{self.repo} lacks one of those commits: {error}") from error

    def mine(self, commits: list[str]) -> Iterator[tuple[str, str]]:
        """For each commit, its task's id and why it was dropped, or nothing if it is kept."""
        self.suite.mkdir(parents=True, exist_ok=True)
        name = self.address.rpartition("/")[2] or self.repo.name
        for commit in commits:
            id = f"{re.sub(r'[^A-Za-z0-9_.-]', '-', name.removesuffix('.git'))}-{commit[:8]}"
            try:
                if not (self.suite / id).exists():
                    self._make(commit, id)
                yield id, ""
            except MaestroError as error:
                yield id, " ".join(str(error).split())[:400]

    def _changed(self, commit: str) -> list[str]:
        return self._git.paths("diff-tree", "-r", "--name-only", f"{commit}^", commit)

    def _objection(self, commit: str) -> str:
        changed = self._changed(commit)
        if len(changed) > _MOST_FILES:
            return f"it changes more than {_MOST_FILES} files"
        if not is_multi(changed, self.folders):
            return "it changes too few source files or folders"
        return "" if any(map(is_test_side, changed)) else "it changes no test"

    def _make(self, commit: str, id: str) -> None:
        if objection := self._objection(commit):
            raise Unfit(objection)
        origin = Origin(repo=self.repo, commit=self._git("rev-parse", f"{commit}^"), solved=commit)
        requirement = self._git("log", "-1", "--format=%B", commit).strip()
        manifest = manifest_for(origin, self._changed(commit), requirement, self.pip)
        with tempfile.TemporaryDirectory(dir=self.suite) as name:  # a task appears whole, or not at all
            save(folder := Path(name, id), manifest, requirement)
            with staged(Task(folder), self.sandbox) as scorer:
                fixed = _choose_tests(scorer, manifest)
            # A commit's message seldom says all that its tests rely on. Their names are a fair part of the rest.
            names = "".join(f"- {name}\n" for name in fixed[:_NAMED_TESTS])
            if self.address:
                manifest.origin = Origin(address=self.address, commit=origin.commit, solved=commit)
            save(folder, manifest, f"{requirement}\n\nHidden tests judge it, among them:\n{names}")
            folder.rename(self.suite / id)


def _choose_tests(scorer: Scorer, manifest: Manifest) -> list[str]:
    """Set the manifest's tests, from two runs after the change and two before. Returns those that it fixes."""
    hidden = scorer.task.files("hidden")
    solved = overlay(scorer.store, scorer.base, {**scorer.task.reference, **hidden})
    with scorer.gates.checkout(solved) as checkout:
        files = [file for project in checkout.projects for file in checkout.test_files(project) if file in hidden]
    if not files:
        raise Unfit("it changes no file of tests")
    first = scorer.run_tests(solved, files)
    if not passes_by_file(first, []):
        raise Unfit(f"no test passes after it: {next(iter(first.values())).message[-300:]}")
    second = scorer.run_tests(solved, files)
    manifest.excused = sorted({*_unsound(first, second), *_unsound(second, first)})
    manifest.tests = dict(passes_by_file(first, manifest.excused) & passes_by_file(second, manifest.excused))
    manifest.excused = [id for id in manifest.excused if id.partition("::")[0] in manifest.tests]
    for _ in range(2):
        before = scorer.run_tests(scorer.base, list(manifest.tests))
        if not faults_in(before, manifest):
            raise Unfit("none of its tests fails before it and passes after")
    broken = {case.path for id, case in before.items() if id == case.path}
    failed = {_function(id) for id, case in before.items() if case.outcome != "passed"}
    passing = [id for id, case in second.items() if case.outcome == "passed" and case.path in manifest.tests]
    return list(dict.fromkeys(_function(id) for id in passing if _function(id) in failed or second[id].path in broken))


def _unsound(run: Cases, other: Cases) -> list[str]:
    """The tests that fail in this run. If the id of one differs between runs, all cases of its function count."""
    return [id if id in other else _function(id) for id, case in run.items() if case.outcome == "failed"]


def _function(id: str) -> str:
    path, mark, name = id.partition("::")
    return path + mark + name.partition("[")[0]
