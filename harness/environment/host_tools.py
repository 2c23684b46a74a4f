"""This machine's toolchains, as a sandbox is given them."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.environment.default_python import default_python

_SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]
# Each is mounted from where it is installed, such as a version switcher's folder.
_TOOLCHAINS = ("node", "go", "golangci-lint", "cargo", "java", "mvn", "gradle", "dotnet", "ruby", "swift", "semgrep")


@dataclass(frozen=True)
class HostTools:
    folders: list[Path]  # mounted read-only
    path: list[str]
    env: dict[str, str]
    default_python: Path


@cache
def host_tools() -> HostTools:
    lent = default_python()
    # In the order of the user's PATH: else Node in /usr/bin would bring the system's Go before the one they chose.
    chosen = {shutil.which(name) for name in _TOOLCHAINS}
    places = (os.path.join(folder, name) for folder in os.get_exec_path() for name in _TOOLCHAINS)  # noqa: PTH118
    programs = [Path(place).resolve() for place in places if place in chosen]
    prefixes = [_prefix(program) for program in programs]
    env = _homes()
    # Of cargo's home only the programs and downloads: it also holds the user's tokens.
    cargo = [Path(env["CARGO_HOME"], name) for name in ("bin", "registry", "git")]
    downloads = [Path(env["GOMODCACHE"]), Path(env["RUSTUP_HOME"]), Path.home() / ".m2" / "repository", *cargo]
    folders = [lent, *interpreter_folders(lent), Path(sys.base_prefix)]
    folders += [folder for prefix in prefixes for folder in (prefix, *interpreter_folders(prefix))]
    folders = [folder for folder in folders if folder != Path(env["CARGO_HOME"]).resolve()]
    path = [str(lent / "bin"), *(str(program.parent) for program in programs), *_SYSTEM_PATH]
    return HostTools(folders + [folder for folder in downloads if folder.is_dir()], path, env, lent)


def _homes() -> dict[str, str]:
    """Where Go and Rust keep their downloads. They would look under HOME, which is a command's scratch folder."""
    gopath = Path(os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go")
    usual = {
        "GOMODCACHE": gopath / "pkg/mod",
        "CARGO_HOME": Path.home() / ".cargo",
        "RUSTUP_HOME": Path.home() / ".rustup",
    }
    return {name: os.environ.get(name) or str(folder) for name, folder in usual.items()}


def interpreter_folders(venv: Path) -> list[Path]:
    """The Python installation that a virtual environment links to, by each name on the way to it."""
    folders: list[Path] = []
    link = venv / "bin" / "python"
    while link.is_symlink() and len(folders) < 10:
        link = Path(os.path.normpath(link.parent / link.readlink()))
        folders.append(_prefix(link))
    return [folder for folder in folders if folder.exists() and not folder.is_relative_to(venv)]


def _prefix(program: Path) -> Path:
    """The installation that holds a program. A folder that holds much else stays hidden."""
    prefix = program.parent.parent
    shared = Path.home().is_relative_to(prefix) or prefix == Path.home() / ".local"
    return program if shared or program.parent.name != "bin" else prefix
