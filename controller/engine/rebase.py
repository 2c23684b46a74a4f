"""Takes an attempt's files on to a later epoch, and tells its author what they clashed with."""

from blackboard.model.run import Attempt
from harness.git.store import MergeConflict, Store
from knowledge_sources.prompting import cut

_SIDE_CHARACTERS = 6000


def both_sides(store: Store, attempt: Attempt, merged: str, paths: list[str], earlier: list[str]) -> str:
    """For the later author of a conflict."""

    def side(commit: str) -> str:
        return cut(store.git("diff-tree", "-r", "--patch", attempt.base, commit, "--", *paths[:50]), _SIDE_CHARACTERS)

    others = ", ".join(earlier) or "work that has landed since"
    return (
        f"Your change conflicts with {others} in {', '.join(paths)}. Your other files are as you left them. "
        f"In these, make your change again, and keep theirs.\nTheirs:\n{side(merged)}\nYours:\n{side(attempt.commit)}"
    )


def carried(store: Store, attempt: Attempt, onto: str) -> str:
    """The attempt's changes on top of a newer commit, less the files in which the two conflict."""
    try:
        return store.pick(onto, attempt.base, attempt.commit, attempt.task)
    except MergeConflict as conflict:
        rest = store.commit(store.grafted(attempt.commit, attempt.base, conflict.paths), attempt.base, attempt.task)
    try:
        return store.pick(onto, attempt.base, rest, attempt.task)
    except MergeConflict:  # such as a file where the other side has made a folder
        return onto
