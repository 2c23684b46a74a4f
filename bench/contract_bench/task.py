"""A benchmark task: a folder with `task.yaml` and `requirement.md`.

A task that we wrote also has the trees `start`, `reference` and `hidden`. The last two hold only the files that they
lay over the start. A task from a real project names two commits instead.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from bench.contract_bench.origins import clone_of, reading
from blackboard.documents import Document, read_document, read_text
from blackboard.errors import UsageError, suggestion
from blackboard.model.events import digest
from gates.checks.proof.change import is_test_side

BUNDLED = Path(__file__).parent.with_name("tasks")
REAL = BUNDLED.with_name("real_tasks")
Difficulty = Literal["easy", "medium", "hard"]
DIFFICULTIES: tuple[str, ...] = get_args(Difficulty)
TIERS = ("quick", "real")
ADDRESS = r"^(\w+://[^/\s]*(/\w[\w.-]*){2,})?$"  # a URL that ends in OWNER/NAME, or nothing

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

    repo: Path | None = None  # a clone
    address: str = Field(default="", pattern=ADDRESS)  # or where one is to be had
    commit: str = Field(pattern=r"^\w[\w./-]*$")
    solved: str = Field(default="", pattern=r"^[0-9a-f]*$")  # the real change, in place of `reference` and `hidden`

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if bool(self.repo) == bool(self.address):
            raise ValueError("give either `repo` or `address`")
        return self


class Manifest(Document):
    format: int = Field(default=1, ge=1, le=2)
    title: str
    difficulty: Difficulty
    languages: list[str] = ["python"]
    changes_interface: bool = False
    crosses: Literal["process", "language"] | None = None  # the boundary that its interface lies on
    programs: list[str] = []  # that the tests run, beside Python
    pip: list[str] = []  # installed in `.venv`. Each package.json in `start` is installed too.
    servers: list[Literal["redis-server"]] = []  # put in `.venv/bin`, for tests to start
    mismatch: Mismatch | None = None
    origin: Origin | None = None
    deletes: list[str] = []  # files that the reference removes
    must_pass: list[str] = []  # pytest ids. Default: every test in `hidden`
    tests: dict[str, int] = {}  # for each test file of a real project, how many of its tests must pass
    excused: list[str] = []  # tests in those files that are unstable, or that fail with the real change too

    @property
    def test_files(self) -> list[str]:
        return sorted({*self.tests, *(id.partition("::")[0] for id in self.must_pass)})


@dataclass(frozen=True)
class Task:
    folder: Path
    clones: Path | None = None  # where the clone of its address is. With none, it is made when needed

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def tier(self) -> str:
        """A real task needs a clone, and a quick one does not."""
        return "real" if self.manifest.origin else "quick"

    @cached_property
    def clone(self) -> Path:
        origin = self.manifest.origin
        assert origin
        return (self.folder / origin.repo).resolve() if origin.repo else clone_of(origin.address, self.clones)

    @cached_property
    def _real_change(self) -> Files:
        origin = self.manifest.origin
        if not origin or not origin.solved:
            return {}
        with reading(self.clone) as reader:
            return reader.changes(reader.tree_of(origin.commit), reader.tree_of(origin.solved))

    @cached_property
    def manifest(self) -> Manifest:
        return read_document(self.folder / "task.yaml", Manifest)

    @property
    def requirement(self) -> str:
        """All that a system is told."""
        return read_text(self.folder / "requirement.md").strip() + ("" if self.manifest.origin else _SCORING)

    def files(self, tree: Literal["start", "reference", "hidden"]) -> dict[str, bytes]:
        if self._real_change and tree != "start":
            written = {path: content for path, content in self._real_change.items() if content is not None}
            return {path: each for path, each in written.items() if is_hidden(path, each) == (tree == "hidden")}
        root = self.folder / tree
        paths = (path.relative_to(root) for path in sorted(root.rglob("*")) if path.is_file())
        return {path.as_posix(): (root / path).read_bytes() for path in paths if _LITTER.isdisjoint(path.parts)}

    @property
    def reference(self) -> Files:
        removed = [path for path, content in self._real_change.items() if content is None]
        return {**dict.fromkeys([*self.manifest.deletes, *removed]), **self.files("reference")}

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
        manifest = self.manifest
        if manifest.origin and manifest.origin.solved:
            commits = [manifest.origin.commit, manifest.origin.solved]
            return digest(repr([self.requirement, commits, manifest.tests, manifest.excused, manifest.must_pass]))
        return digest(repr([self.requirement, manifest.must_pass, self.files("start"), self.files("hidden")]))


def is_hidden(path: str, content: bytes | None) -> bool:
    """Whether a file of a real change belongs to its tests. A module that is only named `tests.py` does not."""
    folder, _, name = path.rpartition("/")
    if name in ("test.py", "tests.py") and not is_test_side(f"{folder}/"):
        return b"assert" in (content or b"")
    return is_test_side(path)


def load_tasks(folder: Path | None = None, names: Sequence[str] = (), clones: Path | None = None) -> list[Task]:
    """Those that `names` picks, by id, tier or difficulty; with no names, all. Quick and easy ones come first.

    Of the bundled tasks, a difficulty picks only quick ones, so that it needs no clone.
    """
    files = [file for each in ([folder] if folder else [BUNDLED, REAL]) for file in each.glob("*/task.yaml")]
    tasks = [Task(file.parent.resolve(), clones.resolve() if clones else None) for file in files]
    if not tasks:
        raise UsageError(f"There are no tasks in {folder}. Each is a folder there with a task.yaml.")
    known = [*(task.id for task in tasks), *TIERS, *DIFFICULTIES]
    for name in names:
        if name not in known:
            raise UsageError(f"There is no task {name!r}. {suggestion(name, known)}")

    def is_picked(task: Task) -> bool:
        by_difficulty = task.manifest.difficulty in names and (folder is not None or task.tier == "quick")
        return not names or by_difficulty or task.id in names or task.tier in names

    if not (chosen := list(filter(is_picked, tasks))):
        raise UsageError(f"No task is {' or '.join(names)}.")
    return sorted(chosen, key=lambda task: (task.tier, DIFFICULTIES.index(task.manifest.difficulty), task.id))
