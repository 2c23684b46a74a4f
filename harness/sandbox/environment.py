"""A project's own dependencies, as its commands see them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
VENVS = (".venv", "venv")


@dataclass(frozen=True)
class Environment:
    origin: Path  # the user's repository. In a sandbox a workspace takes its place, so editable installs work.
    dependencies: dict[str, Path] = field(default_factory=dict)  # each .venv and node_modules, by place in the tree
    sources: list[str] = field(default_factory=list)  # the `src` folders of Python projects

    @classmethod
    def discover(cls, origin: Path, files: Iterable[str]) -> Self:
        paths = [PurePosixPath(file) for file in files]
        python = {PurePosixPath(), *(path.parent for path in paths if path.name in PYTHON_MANIFESTS)}
        node = {PurePosixPath(), *(path.parent for path in paths if path.name == "package.json")}
        venvs = [
            folder / name for folder in python for name in VENVS if (origin / folder / name / "pyvenv.cfg").exists()
        ]
        modules = [folder / "node_modules" for folder in node if (origin / folder / "node_modules").is_dir()]
        packages = {path.parent for path in paths if path.name == "__init__.py"}
        return cls(
            origin,
            {str(place): origin / place for place in sorted(venvs + modules)},
            sorted(str(folder / "src") for folder in python if folder / "src" not in packages),
        )

    def nearest(self, cwd: str, names: Iterable[str]) -> list[str]:
        """The dependency folders of these names that serve `cwd`, nearest first."""
        here = PurePosixPath(cwd)
        places = [str(folder / name) for folder in (here, *here.parents) for name in names]
        return [place for place in places if place in self.dependencies]
