"""Checks the files that a command changed against the same rules as a direct write."""

import os
from pathlib import Path

from harness.actions.edits import Edit, read_entry
from harness.actions.files import Files
from harness.git.workspace import Workspace
from harness.policy.validator import Refused, Validator, resolve

MAX_FILE_BYTES = 20 * 2**20
MAX_CHANGE_BYTES = 100 * 2**20  # for one command, as each change is stored on the blackboard


def check_entry(workspace: Workspace, validator: Validator, path: str, size: int, link: bytes | None = None) -> None:
    """Raise Refused unless a file of this size, or this link, may stand at the path."""
    validator.check_write(path)
    if submodule := workspace.submodule_of(path):
        raise Refused(f"{submodule} is a submodule: another repository, whose files cannot be changed here.")
    if size and link is None and (name := workspace.required_filter_of(path)):
        raise Refused(
            f"git stores {path} through the filter {name!r}, which Maestro never runs, so it cannot be written. "
            "Do without it, and say in your summary what a person should put there."
        )
    if size > MAX_FILE_BYTES:
        raise Refused(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB for one file.")
    if link is not None:
        root = workspace.root
        target = Path(os.path.realpath((root / path).parent / os.fsdecode(link)))
        if link.startswith(b"/") or not target.is_relative_to(root) or ".git" in target.relative_to(root).parts:
            raise Refused(f"{path} is a link that leads out of the project. Use a relative one that stays inside.")
        if Path(path).name.lower() == ".gitmodules":
            raise Refused(f"{path} is a link, which git cannot store under that name.")


def sift(
    files: Files, validator: Validator, touched: list[str], ignored: list[str]
) -> tuple[list[Edit], dict[str, str]]:
    """Check what a command changed. Returns the edits, and by path the reason for each that must be undone.

    A path may be in both, and the caller must then drop its edit.
    """
    workspace = files.workspace
    refused = {path: why for path in touched if (why := _fault(workspace, validator, path))}
    allowed = [path for path in touched if path not in refused]
    if sum((workspace.root / path).lstat().st_size for path in filter(workspace.holds, allowed)) > MAX_CHANGE_BYTES:
        limit = f"One command may change at most {MAX_CHANGE_BYTES // 2**20} MiB. Put build output in .gitignore."
        return [], refused | dict.fromkeys(allowed, limit)
    before = files.checkpointed(allowed)
    edits = [files.edit(path, before.get(path)) for path in allowed]
    refused |= validator.refused_code(edits)
    # Ignored files are never committed, so they may lie outside the scope, but deny rules still apply.
    for path in ignored:
        if (denial := validator.denial(path)) and _has_content(workspace.root / path):
            refused[path] = denial.reason
    return edits, refused | _half_moves(workspace, edits, refused)


def _fault(workspace: Workspace, validator: Validator, path: str) -> str:
    full = workspace.root / path
    try:
        if path.endswith("/"):
            raise Refused(f"{path} is a git repository of its own, which cannot be committed.")
        if not path.isprintable():
            resolve(workspace.root, path)
        if not workspace.holds(path):
            check_entry(workspace, validator, path, 0)
        elif full.is_symlink():
            check_entry(workspace, validator, path, 0, link=os.fsencode(full.readlink()))
        else:
            check_entry(workspace, validator, path, full.stat().st_size)
            if not os.access(full, os.R_OK):
                raise Refused(f"{path} was made unreadable, which git cannot store.")
    except Refused as refusal:
        return str(refusal)
    return ""


def _has_content(full: Path) -> bool:
    """Whether the path is a file or a non-empty folder. Symlinks and mount points for dependencies do not count."""
    return not full.is_symlink() and (full.is_file() or next(os.walk(full), ("", [], []))[1:] != ([], []))


def _half_moves(workspace: Workspace, edits: list[Edit], refused: dict[str, str]) -> dict[str, str]:
    """The files that were moved to a refused path, each with a reason for restoring it.

    Undoing only the new path would lose the file.
    """
    gone = {edit.before: edit.path for edit in edits if edit.before and edit.after is None}
    sizes = set(map(len, gone))
    arrivals = (workspace.root / path for path in filter(workspace.holds, refused))
    contents = (read_entry(full)[1] for full in arrivals if full.lstat().st_size in sizes and os.access(full, os.R_OK))
    return {
        old: f"{old} was moved to a place that is refused, so it is back." for old in map(gone.get, contents) if old
    }
