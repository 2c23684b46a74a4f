"""`python -m bench.verdicts [NAME...] [--clones DIR] [--only right|wrong]`. Exits 1 if a target is missed."""

from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Annotated, Literal

import typer

from bench.verdicts.commits import REPOSITORIES, MergedCommit, touching_code_and_tests
from bench.verdicts.play import Played, play
from blackboard.home import home_folder
from controller.views.text.formatting import one_line
from harness.git.command import Git

MOST_REFUSED = 0.05
PROOF_SHARE = 0.25  # In the median run, proof may add this much to the rest,
PROOF_SECONDS = 15  # or this, whichever is more.


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Repositories, without the owner. Default: all.")] = None,
    clones: Annotated[Path | None, typer.Option(help="Where the clones are, or are to be made.")] = None,
    commits: Annotated[int, typer.Option(min=1, help="How many of each repository.")] = 10,
    commit: Annotated[list[str] | None, typer.Option(help="Of those, play only the one whose id starts so.")] = None,
    only: Annotated[Literal["right", "wrong"] | None, typer.Option(help="Play only these versions.")] = None,
) -> None:
    known = {repository.partition("/")[2]: repository for repository in REPOSITORIES}
    if unknown := set(names or []) - known.keys():
        raise typer.BadParameter(f"There is no repository {unknown.pop()!r}. Choose from: {', '.join(known)}.")
    counts: Counter[str] = Counter()
    timed: list[Played] = []
    for name in names or known:
        clone = _clone(known[name], (clones or home_folder("bench", "verdicts")).resolve() / name)
        for merged in islice(touching_code_and_tests(clone, REPOSITORIES[known[name]]), commits):
            if commit and not merged.id.startswith(tuple(commit)):
                continue
            if only != "wrong":
                result, played = _right(merged)
                counts[result] += 1
                timed.append(played)
            if only != "right":
                counts.update(_wrong(merged))
    raise typer.Exit(0 if _summary(counts, timed) else 1)


def _clone(repository: str, folder: Path) -> Path:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        Git(folder.parent)("clone", "--quiet", f"https://github.com/{repository}", str(folder))
    return folder


def _right(commit: MergedCommit) -> tuple[str, Played]:
    """A commit that only lacks proof is played again under `keeps_behaviour`."""
    played = play(commit, commit.as_merged())
    last = play(commit, commit.as_merged(), keeps_behaviour=True) if played.lacks_proof else played
    result = "refused" if not last.done else "proved" if played.proved else "exempt"
    _tell(commit, result, played, "" if played.done else (played if last.done else last).reason)
    return result, played


def _wrong(commit: MergedCommit) -> list[str]:
    """Lint and the build are off, so that only the tests and proof can stop these."""
    results = []
    for version, files in {"code left out": commit.without_code(), "hollowed": commit.hollowed()}.items():
        if files is not None:
            played = play(commit, files, lint=False)
            results.append(f"{version}: {'DONE' if played.done else 'stopped'}")
            _tell(commit, results[-1], played, played.reason)
    return results


def _tell(commit: MergedCommit, result: str, played: Played, why: str) -> None:
    times = f"{played.seconds:.0f} s, proof {played.proof_seconds:.1f} s"
    print(f"{commit.clone.name} {commit.id[:7]}  {result} ({times})  {one_line(commit.subject, 60)}", flush=True)
    if why:
        print(f"    {one_line(why, 400)}", flush=True)


def _summary(counts: Counter[str], timed: list[Played]) -> bool:
    """Print the totals, and return whether the targets are met."""
    print("\n" + ", ".join(f"{result} {count}" for result, count in sorted(counts.items())))
    met = counts["refused"] <= MOST_REFUSED * len(timed) and not any(result.endswith("DONE") for result in counts)
    if timed:
        proof = median(each.proof_seconds for each in timed)
        rest = median(each.seconds - each.proof_seconds for each in timed)
        print(f"Median: proof {proof:.1f} s, the rest of the run {rest:.1f} s.")
        met &= proof <= max(PROOF_SHARE * rest, PROOF_SECONDS)
    return met


typer.run(main)
