"""The Python lent to a project with no environment: pytest, coverage, ruff, ty, and none of Maestro's packages."""

import compileall
import re
import shutil
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

from filelock import FileLock

from blackboard.home import home_folder
from blackboard.model.events import digest

_LIBRARIES = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "coverage")
_PROGRAMS = ("ruff", "ty")
_MUTMUT = ("mutmut", "click", "libcst", "pyyaml", "rich", "setproctitle")


def site_packages(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def default_python() -> Path:
    """The path of the default virtual environment, which is built once from packages installed beside Maestro."""
    installed = {name: distribution(name) for name in (*_LIBRARIES, *_PROGRAMS)}
    versions = [sys.base_prefix, sys.version, *(package.version for package in installed.values())]
    folder = home_folder("toolbox") / digest(" ".join(versions))
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            venv.create(folder, clear=True, symlinks=True)
            for name, package in installed.items():
                if name in _LIBRARIES:
                    _copy(package, site_packages(folder))
                else:
                    program = next(file for file in package.files or [] if file.name == name)
                    shutil.copy2(str(program.locate()), folder / "bin" / name)
            script = folder / "bin" / "pytest"
            script.write_text('#!/bin/sh\nexec python -m pytest "$@"\n')
            script.chmod(0o755)
            _compile(site_packages(folder))
            (folder / "complete").touch()
    return folder


def lend_mutmut(default_python: Path) -> Path:
    """A folder inside the default Python that holds mutmut and its dependencies. A command must add it to its path."""
    installed = [distribution(name) for name in _MUTMUT]
    folder = default_python / f"mutmut-{digest(' '.join(package.version for package in installed))}"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            for package in installed:
                _copy(package, folder)
            compileall.compile_dir(folder, quiet=2, rx=re.compile(r"/(tests|codemod|matchers/_return|rich)"))
            (folder / "complete").touch()
    return folder


def _copy(package: Distribution, folder: Path) -> None:
    for file in package.files or []:
        if ".." not in file.parts and file.suffix not in (".pyc", ".pth"):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(str(file.locate()), folder / file)


def _compile(folder: Path) -> None:
    """Byte-compile the folder. It is read-only in a sandbox, so otherwise every run would compile pytest again."""
    compileall.compile_dir(folder, quiet=2, rx=re.compile(r"pygments/(lexers/(?!__|_mapping|python|diff)|styles/[^_])"))
