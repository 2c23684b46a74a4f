"""Code diffs: of a run, an epoch or an attempt, and of what is held at a human gate."""

import re
from itertools import groupby
from pathlib import Path
from typing import Any

from blackboard.errors import InfrastructureError, UsageError, suggestion
from blackboard.home import is_open_folder
from blackboard.model.jobs import Approval
from blackboard.model.run import Attempt, Epoch, Verdict
from blackboard.store.board import Blackboard
from controller.views.run_status import waiting_approvals
from controller.views.text.formatting import inert, paint, painted_diff, table
from harness.git.repository import Repository
from harness.git.transport import CommitTransport

Json = dict[str, Any]

_HEADING = "diff --git "
# What the lines above a patch's first hunk say about the file.
_MARKS = {
    "new": r"^new file mode",
    "deleted": r"^deleted file mode|^\+\+\+ /dev/null|^Binary files .* and /dev/null|\Adiff --git .*\n\Z",
    "executable": r"^new (file )?mode 100755",
    "not executable": r"^new mode 100644",
    "symbolic link": r"^(new (file )?mode|index \S+) 120000",
}


def changes(board: Blackboard, epoch: int | None = None, attempt: str = "") -> Json:
    """The changed files, by default all on the run's branch.

    `held` is what waits for approval, and is in no commit yet.
    """
    run = board.run()
    waiting = waiting_approvals(board, run)
    if attempt:
        made = board.get(Attempt, attempt)
        old = made.base
        new = made.commit
        waiting = [each for each in waiting if each.job == attempt]
    elif epoch is not None:
        merged = board.get(Epoch, str(epoch))
        old = merged.base
        new = merged.merged
        waiting = [each for each in waiting if each.job in merged.attempts.values()]
    else:
        old = run.branch_base
        new = run.branch_commit(board.all(Verdict))
    new = new or old
    return {
        "run_id": run.id,
        "base": old,
        "commit": new,
        "files": _files(CommitTransport(board, run.base), old, new),
        "held": [
            {"id": each.id, "job": each.job, "files": files} for each in waiting if (files := held_files(each.detail))
        ],
    }


def held_files(detail: str) -> list[Json]:
    """The files in an approval's detail; none if it is not a patch."""
    if not detail.startswith(_HEADING):
        return []
    files = []
    for patch in _patches(detail):
        heading, _, rest = patch.partition("\n")
        same_path = re.fullmatch(r"diff --git a/(.+) b/\1", heading)
        signs = [line[:1] for line in rest.partition("\n@@")[2].split("\n")]
        files.append(_file(same_path[1] if same_path else heading, signs.count("+"), signs.count("-"), patch))
    return files


def delivery(board: Blackboard) -> Json:
    """What the user's repository holds of a stopped run's code, by asking git now.

    `problem` is empty if the branch has the code, or if it is merged. `fetched` says that the commit is there.
    """
    run = board.run()
    commit = run.branch_commit(board.all(Verdict))
    found = {"problem": "", "in_reach": is_open_folder(run.repo), "fetched": False, "merged": False}
    if commit == run.base or not run.state.stopped:
        return found
    try:
        repository = Repository(Path(run.repo))
    except (UsageError, InfrastructureError, OSError):
        problem = f"There is no git repository at {run.repo}, so the branch cannot be delivered there."
        return found | {"in_reach": False, "problem": problem}

    def holds_it(revision: str) -> bool:
        return repository.git.succeeds("merge-base", "--is-ancestor", commit, revision)

    found |= {"fetched": bool(repository.resolve(commit)), "merged": holds_it("HEAD")}
    if not found["merged"] and not holds_it(f"refs/heads/{run.branch}"):
        found["problem"] = run.delivery_error.strip() or f"{run.repo} has no branch {run.branch} with this run's code."
    return found


def attempt_named(board: Blackboard, name: str) -> str:
    """The attempt with this id, else the last one with code to show for the task with this id or start of one."""
    asking = {each.job for each in board.all(Approval)}
    attempts = [each for each in board.all(Attempt) if each.commit or each.id in asking]
    latest = {each.task: each.id for each in attempts}
    if exact := ({each.id: each.id for each in attempts} | latest).get(name):
        return exact
    if len(started := [task for task in latest if task.lower().startswith(name.lower())]) == 1:
        return latest[started[0]]
    raise UsageError(f"{name!r} names no one task or attempt that has been handed in. {suggestion(name, latest)}")


def as_text(changed: Json, stat: bool) -> str:
    """The committed files, and then each held change beneath a line that says so. Empty if there are neither."""
    parts = [_files_as_text(changed["files"], stat)] if changed["files"] else []
    for held in changed["held"]:
        notice = inert(f"Held for your approval, from {held['job']} (maestro approve {held['id']}, or reject):")
        parts.append(f"{paint(notice, 'yellow')}\n{_files_as_text(held['files'], stat)}")
    return "\n\n".join(parts)


def _files_as_text(files: list[Json], stat: bool) -> str:
    if not stat:
        return painted_diff("".join(file["patch"] for file in files).removesuffix("\n"))
    rows = [[f"+{file['added']}", f"-{file['removed']}", file["path"], ", ".join(file["marks"])] for file in files]
    return "\n".join(table([["added", "removed", "file", ""], *rows]))


def _files(transport: CommitTransport, old: str, new: str) -> list[Json]:
    if old == new:
        return []
    store = transport.obtain(old, new)
    counts = [row.split("\t", 2) for row in store.diff(old, new, "--numstat", "-z").split("\0") if row]
    return [
        _file(path, _count(added), _count(removed), patch)
        for (added, removed, path), patch in zip(counts, _patches(store.diff(old, new) + "\n"), strict=True)
    ]


def _patches(diff: str) -> list[str]:
    """Split a diff into one patch for each file.

    A file that became a link has two sections with the same first line.
    """
    sections = re.split(rf"(?m)^(?={_HEADING})", diff)[1:]
    return ["".join(group) for _, group in groupby(sections, key=lambda section: section.partition("\n")[0])]


def _file(path: str, added: int, removed: int, patch: str) -> Json:
    heading = patch.rpartition(f"\n{_HEADING}")[2].partition("\n@@")[0]
    marks = [mark for mark, pattern in _MARKS.items() if re.search(pattern, heading, re.M)]
    binary = "\nBinary files " in heading
    return {"path": path, "added": added, "removed": removed, "binary": binary, "marks": marks, "patch": patch}


def _count(lines: str) -> int:
    return 0 if lines == "-" else int(lines)
