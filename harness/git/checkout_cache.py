"""A cache that the runs of one repository share on a machine, so that a large one is not copied for each."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from harness.git.history import History
from harness.git.workspace import Workspace, remove_tree

MAX_SPARES = 8
_LARGE_INDEX_BYTES = 64 * 2**10  # about 700 files. Below that, a new checkout is as quick as cleaning a spare one


class CheckoutCache:
    """Spare checkouts, and the latest base's pack and history. Atomic renames take the place of a lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def take_spare(self, empty_folder: Path) -> None:
        """Move a spare checkout to `empty_folder`, if there is one."""
        for spare in self._folder.glob("spare-*"):
            with suppress(OSError):  # another job was first
                spare.rename(empty_folder)
                return

    def keep_spare(self, workspace: Workspace) -> None:
        """Move the workspace into the cache as a spare, if it is large and there is room."""
        if workspace.index.stat().st_size < _LARGE_INDEX_BYTES:
            return
        remove_tree(workspace.scratch)
        for number in range(MAX_SPARES):
            with suppress(OSError):  # that place is taken
                workspace.root.parent.rename(self._folder / f"spare-{number}")
                return

    def lend_base(self, commit: str, packs: Path) -> bool:
        """Hard-link the pack of `commit` into the folder `packs`, if it is here."""
        try:
            _link(self._folder / f"base-{commit}", packs)
        except OSError:
            return False
        return True

    def keep_base(self, commit: str, packs: Path) -> None:
        kept = self._folder / f"base-{commit}"
        for older in self._folder.glob("base-*"):
            remove_tree(older)
        with suppress(OSError):
            kept.mkdir()
            _link(packs, kept)

    def lend_history(self, key: str, draft: History) -> bool:
        """Hard-link the history that was kept under `key` into `draft`, if it is here."""
        try:
            draft.link_from(History(self._folder / f"history-{key}"))
        except (OSError, ValueError):
            return False
        return True

    def keep_history(self, key: str, history: History) -> None:
        with suppress(OSError), tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as aside:
            for older in self._folder.glob("history-*"):
                older.rename(Path(aside, older.name))
            History(Path(aside, "new")).link_from(history)
            Path(aside, "new").rename(self._folder / f"history-{key}")


def _link(source: Path, target: Path) -> None:
    """Hard-link a pack and its index into `target`, or raise OSError.

    The index goes last, because git ignores a pack until its index exists.
    """
    index = next(source.glob("*.idx"), source / "none.idx")
    for file in (index.with_suffix(".pack"), index):
        os.link(file, target / file.name)
