"""This machine's toolchains, as a sandbox is given them."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.environment.default_python import default_python

_SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]


@dataclass(frozen=True)
class DownloadFolder:
    """Where a toolchain keeps what it has downloaded. It would look under HOME, which is a scratch folder."""

    usual: str  # under the user's home
    variable: str = ""  # the environment variable by which the user may have moved it
    lent: tuple[str, ...] = (".",)  # the parts that are mounted; the rest may hold the user's tokens
    pointer: tuple[str, str] | None = None  # a variable to set in place of `variable`, and the subfolder that it names


# Each program is mounted from where it is installed, such as a version switcher's folder.
_TOOLCHAINS: dict[str, tuple[DownloadFolder, ...]] = {
    "node": (),
    "go": (DownloadFolder("go/pkg/mod", "GOMODCACHE"),),
    "golangci-lint": (),
    "cargo": (
        DownloadFolder(".cargo", "CARGO_HOME", ("bin", "registry", "git")),
        DownloadFolder(".rustup", "RUSTUP_HOME"),
    ),
    "java": (),
    "mvn": (DownloadFolder(".m2/repository"),),
    "gradle": (
        DownloadFolder(".gradle", "GRADLE_USER_HOME", ("caches/modules-2",), ("GRADLE_RO_DEP_CACHE", "caches")),
    ),
    "dotnet": (DownloadFolder(".nuget/packages", "NUGET_PACKAGES"),),
    "ruby": (),
    "swift": (),
    "semgrep": (),
}


@dataclass(frozen=True)
class HostTools:
    folders: list[Path]  # mounted read-only
    path: list[str]
    env: dict[str, str]
    default_python: Path


@cache
def host_tools() -> HostTools:
    lent = default_python()
    # Keep the order of the user's PATH. Otherwise a Node in /usr/bin could put the system's Go ahead of the user's.
    chosen = {shutil.which(name) for name in _TOOLCHAINS}
    places = (os.path.join(folder, name) for folder in os.get_exec_path() for name in _TOOLCHAINS)  # noqa: PTH118
    programs = [Path(place).resolve() for place in places if place in chosen]
    folders = [lent, *interpreter_folders(lent), Path(sys.base_prefix)]
    folders += [folder for prefix in map(_prefix, programs) for folder in (prefix, *interpreter_folders(prefix))]
    env = {}
    for downloads in (each for listed in _TOOLCHAINS.values() for each in listed):
        place = _place(downloads)
        parts = [place / part for part in downloads.lent if (place / part).is_dir()]
        folders = [folder for folder in folders if folder != place.resolve()] + parts
        variable, part = downloads.pointer or (downloads.variable, ".")
        if variable and parts:
            env[variable] = str(place / part)
    path = [str(lent / "bin"), *(str(program.parent) for program in programs), *_SYSTEM_PATH]
    return HostTools(folders, path, env, lent)


def _place(downloads: DownloadFolder) -> Path:
    if moved := os.environ.get(downloads.variable):
        return Path(moved)
    if downloads.variable == "GOMODCACHE" and (gopath := os.environ.get("GOPATH", "").split(os.pathsep)[0]):
        return Path(gopath, "pkg/mod")
    return Path.home() / downloads.usual


def interpreter_folders(venv: Path) -> list[Path]:
    """The installation folders along the chain of symlinks from a virtual environment's `python` to the real one."""
    folders: list[Path] = []
    link = venv / "bin" / "python"
    while link.is_symlink() and len(folders) < 10:
        link = Path(os.path.normpath(link.parent / link.readlink()))
        folders.append(_prefix(link))
    return [folder for folder in folders if folder.exists() and not folder.is_relative_to(venv)]


def _prefix(program: Path) -> Path:
    """The installation folder that holds a program.

    If that folder holds much else, as the user's home does, only the program is returned, so that the rest stays
    hidden.
    """
    prefix = program.parent.parent
    shared = Path.home().is_relative_to(prefix) or prefix == Path.home() / ".local"
    return program if shared or program.parent.name != "bin" else prefix
