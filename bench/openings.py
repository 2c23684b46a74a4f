"""`python -m bench.openings [TASK...]`: does the planner's first request show code that the real change touched?

It takes Contract-Bench's real tasks. No model is called, and no code is run.
"""

import re
import tempfile
from pathlib import Path
from statistics import mean, median
from typing import Annotated

import typer

from bench.contract_bench.mining.derived import source_files
from bench.contract_bench.task import Task, load_tasks
from bench.contract_bench.trees import lay_out
from harness import open_harness
from harness.git.command import Git
from knowledge_sources.context.briefing import Briefing, brief
from knowledge_sources.prompting import render

TARGET = 0.8
MOST_TOKENS = 6000
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))?", re.M)


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Ids of real tasks. Default: all.")] = None,
    clones: Annotated[Path | None, typer.Option(help="As for `maestro bench run`.")] = None,
) -> None:
    results = []
    for task in load_tasks(names=names or ["real"], clones=clones):
        share, tokens = _opened(task)
        print(f"{task.id}: {f'{share:.0%} of its files' if share else 'MISSED'}, {tokens:,} tokens", flush=True)
        results.append((share if tokens <= MOST_TOKENS else 0, tokens))
    shares, sizes = zip(*results, strict=True)
    shown = sum(map(bool, shares))
    print(f"\nChanged code was shown for {shown} of {len(results)} tasks (target: {TARGET:.0%}).")
    print(f"On average it was shown for {mean(shares):.0%} of the source files that a task changes.")
    print(f"The overview took {median(sizes):,.0f} tokens in the median, and {max(sizes):,} at most.")
    raise typer.Exit(0 if shown >= TARGET * len(results) else 1)


def _opened(task: Task) -> tuple[float, int]:
    """The share of the changed files of which the overview shows a changed line, and its tokens, as characters / 4."""
    with tempfile.TemporaryDirectory() as folder:
        lay_out(task, Path(folder, "project"))
        with open_harness(Path(folder, "project")) as harness:
            briefing = brief(harness, task.requirement, [])
    changed = _changed_lines(task)
    files = {path for path, _, _ in changed}
    shown = {path for path, first, last in changed if _shows(briefing, path, first, last)}
    return len(shown) / max(len(files), 1), len(render("briefing", briefing=briefing)) // 4


def _changed_lines(task: Task) -> list[tuple[str, int, int]]:
    """Each run of old source lines that the real change alters or adds to, as its file, first line and last line."""
    origin = task.manifest.origin
    assert origin
    changed = []
    for path in map(str, source_files(task.reference)):
        patch = Git(task.clone)("diff-tree", "--unified=0", "--diff-filter=M", origin.commit, origin.solved, "--", path)
        changed += [(path, int(line), int(line) + max(int(count or 1) - 1, 0)) for line, count in _HUNK.findall(patch)]
    return changed


def _shows(briefing: Briefing, path: str, first: int, last: int) -> bool:
    overlapping = (each.path == path and each.first <= last and first <= each.last for each in briefing.excerpts)
    return path in briefing.contents or any(overlapping)


if __name__ == "__main__":
    typer.run(main)
