"""Makes a task from two trees of a real repository: what the miner and the SWE-bench loader share."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import yaml

from bench.contract_bench.task import Difficulty, Manifest, Origin, Task
from bench.contract_bench.trees import write_files
from gates.core.projects import is_test
from gates.languages.registry import toolchain_of
from harness.git.command import Git

_NOT_PRODUCT = {"doc", "docs", "examples", "benchmarks", "scripts"}


def source_files(paths: Iterable[str]) -> list[PurePosixPath]:
    files = (PurePosixPath(path) for path in set(paths) if not is_test(path))
    return sorted(file for file in files if toolchain_of(file.name) and file.parts[0] not in _NOT_PRODUCT)


def is_multi(paths: Iterable[str], folders: int) -> bool:
    """Three or more source files, in at least so many folders."""
    sources = source_files(paths)
    return len(sources) >= 3 and len({file.parent for file in sources}) >= folders


def derive(folder: Path, git: Git, origin: Origin, solved: str, requirement: str, pip: list[str]) -> Task:
    """What `solved` changes in tests is hidden; the rest is the reference. The caller sets `must_pass`."""
    changed = git.paths("diff-tree", "-r", "--name-only", origin.commit, solved)
    gone = set(git.paths("diff-tree", "-r", "--name-only", "--diff-filter=D", origin.commit, solved))
    folder.mkdir(parents=True)
    for path in (path for path in changed if path not in gone):
        content = git.raw("cat-file", "blob", f"{solved}:{path}")
        write_files(folder / ("hidden" if is_test(path) else "reference"), {path: content})
    (folder / "requirement.md").write_text(f"{requirement.strip()}\n", encoding="utf-8", errors="replace")
    count = len(source_files(changed))
    difficulty: Difficulty = "easy" if count <= 3 else "medium" if count <= 5 else "hard"
    title = requirement.strip().partition("\n")[0][:100]
    return save(folder, Manifest(title=title, difficulty=difficulty, origin=origin, deletes=sorted(gone), pip=pip))


def save(folder: Path, manifest: Manifest) -> Task:
    fields = {"format": manifest.format, **manifest.model_dump(mode="json", exclude_defaults=True)}
    (folder / "task.yaml").write_text(yaml.safe_dump(fields, sort_keys=False), encoding="utf-8")
    return Task(folder)
