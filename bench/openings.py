"""`python -m bench.openings CLONE...`: does the planner's first request show the code that a real commit changed?

Each commit's message is the requirement, on the commit's parent. No model is called, and no code is run. With
`--multi` the commits are of the size that `maestro bench mine` makes tasks of.
"""

import re
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from bench.contract_bench.mining.derived import is_multi
from bench.verdicts.commits import MergedCommit, touching_code_and_tests
from gates.checks.proof.change import is_code
from gates.languages.registry import language_of
from harness import open_harness
from harness.git.command import Git
from knowledge_sources.context.briefing import Briefing, brief
from knowledge_sources.prompting import render

TARGET = 0.8
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))?", re.M)


def main(
    clones: Annotated[list[Path], typer.Argument(help="Clones, whose history is read from HEAD.")],
    commits: Annotated[int, typer.Option(min=1, help="How many of each.")] = 10,
    multi: Annotated[bool, typer.Option("--multi", help="Only those that change three source files or more.")] = False,
) -> None:
    results = []
    for clone in map(Path.resolve, clones):
        sized = (each for each in touching_code_and_tests(clone, "HEAD") if not multi or is_multi(each.changed, 1))
        own = [_opened(commit) for commit in islice(filter(_changed_lines, sized), commits)]
        print(f"{clone.name}: {sum(is_shown for is_shown, _ in own)} of {len(own)}", flush=True)
        results += own
    shown = sum(is_shown for is_shown, _ in results)
    sizes = [size for _, size in results]
    print(f"\nChanged code was shown for {shown} of {len(results)} commits (target: {TARGET:.0%}).")
    print(f"The overview took {median(sizes) // 4:,.0f} tokens in the median, and {max(sizes) // 4:,} at most.")
    raise typer.Exit(0 if shown >= TARGET * len(results) else 1)


def _changed_lines(commit: MergedCommit) -> list[tuple[str, int, int]]:
    """Each run of old source lines that the commit changes or adds to, as its file, first line and last line."""
    changed = []
    for path in filter(is_code, filter(language_of, commit.changed)):
        patch = Git(commit.clone)("diff-tree", "--unified=0", "--diff-filter=M", commit.parent, commit.id, "--", path)
        changed += [(path, int(line), int(line) + max(int(count or 1) - 1, 0)) for line, count in _HUNK.findall(patch)]
    return changed


def _opened(commit: MergedCommit) -> tuple[bool, int]:
    """Whether the overview shows a changed line, and its length in characters."""
    message = Git(commit.clone)("log", "-1", "--format=%B", commit.id)
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder))
        git("clone", "--quiet", "--shared", "--no-checkout", str(commit.clone), ".")
        git("update-ref", "--no-deref", "HEAD", commit.parent)
        with open_harness(folder) as harness:
            briefing = brief(harness, message, [])
    is_shown = any(_shows(briefing, *lines) for lines in _changed_lines(commit))
    return is_shown, len(render("briefing", briefing=briefing))


def _shows(briefing: Briefing, path: str, first: int, last: int) -> bool:
    overlapping = (each.path == path and each.first <= last and first <= each.last for each in briefing.excerpts)
    return path in briefing.contents or any(overlapping)


if __name__ == "__main__":
    typer.run(main)
