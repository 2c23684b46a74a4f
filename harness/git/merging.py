"""Merges two lines of history in a run's store, where none of the user's merge drivers or hooks can run."""

import re
from dataclasses import dataclass

from harness.git.command import GitError
from harness.git.store import Store

_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.M)


@dataclass(frozen=True)
class Side:
    commit: str
    name: str  # for conflict markers


def merge_trees(store: Store, ancestor: str, ours: Side, theirs: Side) -> tuple[str, list[str]]:
    """The merged tree and the paths that conflict, which it holds with their markers."""
    with store.workspace(ours.commit) as workspace:
        git = workspace.git.using(**{f"GITHEAD_{side.commit}": side.name for side in (ours, theirs)})
        try:
            # Unlike `git merge`, it is told the common ancestor, which a store has too little history to find.
            git("merge-recursive", ancestor, "--", ours.commit, theirs.commit)
        except GitError:
            unmerged = {entry.partition("\t")[2] for entry in git.paths("ls-files", "--unmerged")}
            if not unmerged:
                raise
            conflicts = sorted({*unmerged, *workspace.touched()})  # A file that meets a folder is put beside it.
            workspace.checkpoint(conflicts)
            return workspace.tree(), conflicts
        return workspace.tree(), []


def commit_merge(store: Store, tree: str, parents: list[str], message: str) -> str:
    """A commit with these parents; or the only parent, if it has that tree already."""
    if len(parents) == 1 and store.tree_of(parents[0]) == tree:
        return parents[0]
    return store.commit_with_parents(tree, parents, message)


def with_conflict_markers(store: Store, commit: str, paths: list[str]) -> list[str]:
    return [path for path in paths if _MARKER.search(store.read(commit, path) or b"")]
