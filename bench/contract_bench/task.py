"""A benchmark task: a folder with `task.yaml`, `requirement.md`, and the trees `start`, `reference` and `hidden`.

`reference` and `hidden` hold only the files that they lay over the start.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from blackboard.documents import Document, read_document, read_text
from blackboard.errors import UsageError, suggestion
from blackboard.model.events import digest

BUNDLED = Path(__file__).parent.with_name("tasks")
Difficulty = Literal["easy", "medium", "hard"]
DIFFICULTIES: tuple[str, ...] = get_args(Difficulty)

Files = Mapping[str, bytes | None]
"""Contents by path. None deletes the file."""

_LITTER = {"__pycache__", ".pytest_cache", ".ruff_cache"}  # pip compiles all that it installs
_SCORING = "\n\nNew code must build, and pass the linter and the type checker (for Python: `ruff check`, `ty check`)."


class Mismatch(Document):
    """An edit to one side of an interface in the reference. The hidden tests must notice it."""

    file: str
    old: str
    new: str


class Origin(Document):
    """A commit that stands in for the `start` folder."""

    repo: Path
    commit: str


class Manifest(Document):
    format: int = Field(default=1, ge=1, le=1)
    title: str
    difficulty: Difficulty
    languages: list[str] = ["python"]
    changes_interface: bool = False
    programs: list[str] = []  # that the tests run, beside Python
    pip: list[str] = []  # installed in `.venv`. Each package.json in `start` is installed too.
    servers: list[Literal["redis-server"]] = []  # put in `.venv/bin`, for tests to start
    mismatch: Mismatch | None = None
    origin: Origin | None = None
    deletes: list[str] = []  # files that the reference removes
    must_pass: list[str] = []  # pytest ids. Default: every test in `hidden`


@dataclass(frozen=True)
class Task:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def manifest(self) -> Manifest:
        return read_document(self.folder / "task.yaml", Manifest)

    @property
    def requirement(self) -> str:
        """All that a system is told."""
        return read_text(self.folder / "requirement.md").strip() + ("" if self.manifest.origin else _SCORING)

    def files(self, tree: Literal["start", "reference", "hidden"]) -> dict[str, bytes]:
        root = self.folder / tree
        paths = (path.relative_to(root) for path in sorted(root.rglob("*")) if path.is_file())
        return {path.as_posix(): (root / path).read_bytes() for path in paths if _LITTER.isdisjoint(path.parts)}

    @property
    def reference(self) -> Files:
        return {**dict.fromkeys(self.manifest.deletes), **self.files("reference")}

    @property
    def mismatched(self) -> Files | None:
        """The reference, with the mismatch planted."""
        if not (edit := self.manifest.mismatch):
            return None
        content = self.reference.get(edit.file) or b""
        if (count := content.count(edit.old.encode())) != 1:
            raise UsageError(
                f"{self.id}: the mismatch's `old` occurs {count} times in reference/{edit.file}, not once."
            )
        return {**self.reference, edit.file: content.replace(edit.old.encode(), edit.new.encode())}

    @cached_property
    def version(self) -> str:
        """Changes with anything that bears on a result."""
        return digest(repr([self.requirement, self.manifest.must_pass, self.files("start"), self.files("hidden")]))


def load_tasks(folder: Path | None = None, names: Sequence[str] = ()) -> list[Task]:
    """Those that `names` picks, by id or by difficulty; with no names, all. The easiest come first."""
    tasks = [Task(file.parent.resolve()) for file in (folder or BUNDLED).glob("*/task.yaml")]
    if not tasks:
        raise UsageError(f"There are no tasks in {folder}. Each is a folder there with a task.yaml.")
    known = [*(task.id for task in tasks), *DIFFICULTIES]
    for name in names:
        if name not in known:
            raise UsageError(f"There is no task {name!r}. {suggestion(name, known)}")
    chosen = [task for task in tasks if not names or task.id in names or task.manifest.difficulty in names]
    if not chosen:
        raise UsageError(f"No task is {' or '.join(names)}.")
    return sorted(chosen, key=lambda task: (DIFFICULTIES.index(task.manifest.difficulty), task.id))
