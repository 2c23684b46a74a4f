"""The Python that is lent to a project with no environment: pytest, ruff and ty, and none of Maestro's packages."""

import compileall
import re
import shutil
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from filelock import FileLock

from blackboard.events import digest
from blackboard.home import home_folder

_LIBRARIES = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_PROGRAMS = ("ruff", "ty")


def site_packages(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def toolbox() -> Path:
    """A virtual environment, made once from what is installed beside Maestro."""
    installed = {name: distribution(name) for name in (*_LIBRARIES, *_PROGRAMS)}
    versions = [sys.base_prefix, sys.version, *(package.version for package in installed.values())]
    folder = home_folder("toolbox") / digest(" ".join(versions))
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            venv.create(folder, clear=True, symlinks=True)
            for name, package in installed.items():
                for file in package.files or []:
                    source = Path(str(file.locate()))
                    if name in _PROGRAMS and file.name == name:
                        shutil.copy2(source, folder / "bin" / name)
                    elif name in _LIBRARIES and ".." not in file.parts and source.suffix != ".pyc":
                        target = site_packages(folder) / file
                        target.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(source, target)
            script = folder / "bin" / "pytest"
            script.write_text('#!/bin/sh\nexec python -m pytest "$@"\n')
            script.chmod(0o755)
            _compile(site_packages(folder))
            (folder / "complete").touch()
    return folder


def _compile(folder: Path) -> None:
    """The folder is read-only in a sandbox, so without this every pytest run would compile pytest again."""
    compileall.compile_dir(folder, quiet=2, rx=re.compile(r"pygments/(lexers/(?!__|_mapping|python|diff)|styles/[^_])"))
