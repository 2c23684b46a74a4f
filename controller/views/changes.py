"""Code diffs: of a run, an epoch or an attempt."""

import re
from itertools import groupby
from typing import Any

from blackboard.errors import UsageError, suggestion
from blackboard.model.run import Attempt, Epoch, Verdict
from blackboard.store.board import Blackboard
from controller.views.text import painted_diff, table
from harness.git.transport import CommitTransport


def changes(board: Blackboard, epoch: int | None = None, attempt: str = "") -> dict[str, Any]:
    """By default, all that the run's branch holds."""
    run = board.run()
    if attempt:
        made = board.get(Attempt, attempt)
        old = made.base
        new = made.commit
    elif epoch is not None:
        merged = board.get(Epoch, str(epoch))
        old = merged.base
        new = merged.merged
    else:
        old = run.base
        new = run.branch_commit(board.all(Verdict))
    new = new or old
    return {"run_id": run.id, "base": old, "commit": new, "files": _files(CommitTransport(board, run.base), old, new)}


def attempt_named(board: Blackboard, name: str) -> str:
    """The attempt with this id, else the last one handed in for the task with this id or start of one."""
    attempts = [each for each in board.all(Attempt) if each.commit]
    latest = {each.task: each.id for each in attempts}
    if exact := ({each.id: each.id for each in attempts} | latest).get(name):
        return exact
    if len(started := [task for task in latest if task.lower().startswith(name.lower())]) == 1:
        return latest[started[0]]
    raise UsageError(f"{name!r} names no one task or attempt that has been handed in. {suggestion(name, latest)}")


def as_text(files: list[dict[str, Any]], stat: bool) -> str:
    if not stat:
        return painted_diff("".join(file["patch"] for file in files).removesuffix("\n"))
    rows = [[f"+{file['added']}", f"-{file['removed']}", file["path"]] for file in files]
    return "\n".join(table([["added", "removed", "file"], *rows]))


def _files(transport: CommitTransport, old: str, new: str) -> list[dict[str, Any]]:
    if old == new:
        return []
    store = transport.obtain(old, new)
    counts = [row.split("\t", 2) for row in store.diff(old, new, "--numstat", "-z").split("\0") if row]
    sections = re.split(r"(?m)^(?=diff --git )", store.diff(old, new) + "\n")[1:]
    # A file that became a link has two sections with the same first line.
    patches = ["".join(group) for _, group in groupby(sections, key=lambda section: section.partition("\n")[0])]
    return [
        {"path": path, "added": _count(added), "removed": _count(removed), "binary": added == "-", "patch": patch}
        for (added, removed, path), patch in zip(counts, patches, strict=True)
    ]


def _count(lines: str) -> int:
    return 0 if lines == "-" else int(lines)
