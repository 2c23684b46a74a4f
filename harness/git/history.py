"""The git repository that sandboxed commands see: the base's history and tags, and nothing later.

It also holds the files of submodules and of Git LFS, which a checkout has but a commit does not.
"""

import io
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from harness.git.command import ISOLATED, Git

ObjectId = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]

_MANIFEST = "manifest.json"
_OBJECT_FILE = re.compile(r"objects/(pack/pack-[0-9a-f]+\.(pack|idx)|[0-9a-f]{2}/[0-9a-f]+)")


def is_required(filter_name: str, configured: list[str]) -> bool:
    """Whether files must pass through this git filter to be stored.

    git-crypt, transcrypt and LFS always count, since a clone that is locked or lacks the program has no setting for
    them.
    """
    return filter_name in (*configured, "crypt", "lfs") or filter_name.startswith(("git-crypt", "crypt-"))


class HistoryManifest(BaseModel):
    base: ObjectId
    tags: dict[str, ObjectId] = {}  # by full ref name
    shallow: list[ObjectId] = []  # where the user's own history is cut off
    overlays: dict[str, ObjectId] = {}  # by commit, a tree of its submodules' and LFS files. The base's is the default.
    required_filters: list[str] = []
    attributes: str = ""  # the user's git attributes from outside the tree
    notices: list[str] = []  # messages that tell the user what this history lacks

    def requires(self, filter_name: str) -> bool:
        return is_required(filter_name, self.required_filters)

    def overlay_of(self, commit: str) -> str | None:
        return self.overlays.get(commit) or self.overlays.get(self.base)


class History:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(path.parent, ISOLATED).using(GIT_DIR=path)

    def manifest(self) -> HistoryManifest | None:
        """The manifest, or None if the store has no history, as with one made by an earlier release."""
        try:
            return HistoryManifest.model_validate_json((self.path / _MANIFEST).read_bytes())
        except FileNotFoundError:
            return None

    @contextmanager
    def drafting(self, store: Path) -> Iterator["History"]:
        """Yield an empty history to fill. It then becomes this history in one atomic rename."""
        draft = Path(tempfile.mkdtemp(dir=self.path.parent))
        try:
            for name in ("objects/info", "objects/pack", "refs", "info"):
                (draft / name).mkdir(parents=True)
            for name in ("HEAD", "config", "info/exclude"):
                shutil.copyfile(store / name, draft / name)
            (draft / "objects/info/alternates").write_text(f"../../{store.name}/objects\n")
            yield History(draft)
            with suppress(OSError):  # another process was first
                draft.rename(self.path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def describe(self, manifest: HistoryManifest) -> None:
        files = {
            _MANIFEST: manifest.model_dump_json(),
            "packed-refs": "".join(f"{id} {name}\n" for name, id in manifest.tags.items()),
            "info/attributes": f"{manifest.attributes}\n* -text -ident -working-tree-encoding\n",
        }
        if manifest.shallow:
            files["shallow"] = "".join(f"{id}\n" for id in manifest.shallow)
        for name, text in files.items():
            (self.path / name).write_text(text, encoding="utf-8")

    def link_from(self, other: "History") -> None:
        """Take over all that `other` holds, by hard links. Raises OSError if it is absent or incomplete."""
        manifest = HistoryManifest.model_validate_json((other.path / _MANIFEST).read_bytes())
        for name in other._object_files():
            (self.path / name).parent.mkdir(exist_ok=True, parents=True)
            os.link(other.path / name, self.path / name)
        if not other.path.exists():
            raise FileNotFoundError(other.path)
        (self.path / "info").mkdir(exist_ok=True, parents=True)
        self.describe(manifest)

    def archive(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as zipped:
            for name in (_MANIFEST, *self._object_files()):
                zipped.write(self.path / name, name)
        return buffer.getvalue()

    def unarchive(self, archive: bytes) -> None:
        """Unpack what `archive` made. It may come from an imported file, so only objects and the manifest are taken."""
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            zipped.extractall(self.path, [name for name in zipped.namelist() if _OBJECT_FILE.fullmatch(name)])
            self.describe(HistoryManifest.model_validate_json(zipped.read(_MANIFEST)))

    def _object_files(self) -> list[str]:
        names = (file.relative_to(self.path).as_posix() for file in self.path.glob("objects/*/*"))
        return list(filter(_OBJECT_FILE.fullmatch, names))
