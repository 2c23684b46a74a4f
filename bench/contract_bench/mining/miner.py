"""`maestro bench mine`: makes tasks from a git history whose tests run under pytest."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.contract_bench.mining.derived import derive, is_multi, save
from bench.contract_bench.scoring import is_collected_by_pytest
from bench.contract_bench.task import Origin, Task
from bench.contract_bench.task_setup import staged
from bench.contract_bench.trees import overlay
from blackboard.errors import UsageError
from harness.git.command import ISOLATED, Git, GitError

_MOST_FILES = 30  # more is a release, a move or a change of style


@dataclass(frozen=True)
class Miner:
    repo: Path
    suite: Path
    pip: list[str]
    folders: int
    sandbox: str

    @property
    def _git(self) -> Git:
        return Git(self.repo, ISOLATED)

    def mine(self, depth: int) -> Iterator[tuple[str, str]]:
        """For each candidate among the latest commits, its id and why it was dropped, or nothing if it is kept."""
        try:
            history = self._git("rev-list", "--no-merges", "--min-parents=1", f"--max-count={depth}", "HEAD").split()
        except (GitError, OSError) as error:
            raise UsageError(f"{self.repo} is no git repository with a commit. Give the folder of a clone.") from error
        self.suite.mkdir(parents=True, exist_ok=True)
        for commit in history:
            changed = self._git.paths("diff-tree", "-r", "--name-only", f"{commit}^", commit)
            if (
                len(changed) <= _MOST_FILES
                and is_multi(changed, self.folders)
                and any(map(is_collected_by_pytest, changed))
            ):
                id = f"{re.sub(r'[^A-Za-z0-9_.-]', '-', self.repo.name.removesuffix('.git'))}-{commit[:8]}"
                yield id, "" if (self.suite / id).exists() else self._try(commit, id)

    def _try(self, commit: str, id: str) -> str:
        origin = Origin(repo=self.repo, commit=self._git("rev-parse", f"{commit}^"))
        message = self._git("log", "-1", "--format=%B", commit)
        with tempfile.TemporaryDirectory(dir=self.suite) as name:  # a task appears whole, or not at all
            try:
                task = derive(Path(name, id), self._git, origin, commit, message, self.pip)
            except GitError as error:
                return f"a file of it cannot be read ({error})"
            if not (why := self._validate(task)):
                task.folder.rename(self.suite / id)
        return why

    def _validate(self, task: Task) -> str:
        if not any(map(is_collected_by_pytest, task.files("hidden"))):
            return "it only removes tests"
        with staged(task, self.sandbox) as scorer:
            solved = overlay(scorer.store, scorer.base, task.reference)
            after, output = scorer.run_tests(solved)
            if not (passing := [id for id, why in after.items() if not why]):
                return f"no test passes after it: {' '.join(output.split())[-160:]}"
            before, _ = scorer.run_tests(scorer.base)
            if not (fixed := [id for id in passing if before.get(id, "it did not run")]):
                return "none of its tests fails before it and passes after"
        # A commit's message seldom says all that its tests rely on. Their names are a fair part of the rest.
        names = list(dict.fromkeys(id.partition("[")[0] for id in fixed))
        with (task.folder / "requirement.md").open("a", encoding="utf-8") as file:
            file.write("\nHidden tests judge it, among them:\n" + "".join(f"- {name}\n" for name in names[:20]))
        save(task.folder, task.manifest.model_copy(update={"must_pass": passing}))
        return ""
