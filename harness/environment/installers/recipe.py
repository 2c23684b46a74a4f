"""How one project's dependencies are installed, and the tree that this is read from."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

# Their manifests belong to samples and test data. `setup` can install them.
_ASIDE = re.compile(
    r"(^|/)(node_modules|site-packages|vendor|third_party|docs?|examples?|samples?|templates?|benchmarks?"
    r"|(__)?(tests?|fixtures?)(__)?|testdata|\.[^/]+|[^/]*\{\{[^/]*)/"
)


@dataclass(frozen=True)
class SourceTree:
    files: frozenset[str]
    read: Callable[[str], bytes | None]

    def text(self, path: PurePosixPath | str) -> str:
        """Empty for a file that is absent. PowerShell writes `pip freeze > file` as UTF-16."""
        data = (str(path) in self.files and self.read(str(path))) or b""
        wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\r\n", "\n")

    def folders_with(self, *names: str) -> list[PurePosixPath]:
        """The projects' folders, the outer ones first."""
        paths = (PurePosixPath(file) for file in self.files if file.endswith(names) and not _ASIDE.search(file))
        return sorted({path.parent for path in paths if path.name in names}, key=lambda folder: folder.parts)

    def present(self, folder: PurePosixPath, names: Iterable[str]) -> list[str]:
        return [str(folder / name) for name in names if str(folder / name) in self.files]


@dataclass(frozen=True)
class Recipe:
    folder: str
    tool: str  # pip, uv, npm, pnpm or setup
    commands: list[str]  # run in the folder, in order
    state: dict[str, str]  # by file, the part of it that decides what is installed
    python: str | None = None  # the versions that its virtual environment may have, if it needs one
    urls: list[str] = field(default_factory=list)  # where the project itself says to download from
