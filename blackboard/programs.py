"""Finds a program on PATH, or fetches conda-forge's build of it once."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from blackboard.errors import InfrastructureError
from blackboard.home import home, home_folder


def find_program(*names: str, package: str) -> Path:
    """The first of `names` on PATH, else `names[0]` from the conda-forge `package`, which may name a build."""
    for name in names:
        if found := shutil.which(name):
            return Path(found)
    prefix = _programs() / package.split()[0]
    if not (prefix / "complete").exists():
        _fetch([package], prefix)
    return prefix / "bin" / names[0]


def fetch_package(*packages: str) -> Path:
    """The folder in which these conda-forge packages, such as `nodejs=24`, are installed.

    It is fetched on first use.
    """
    wanted = " ".join(packages)
    if not re.fullmatch(r"\w[\w=.-]*", wanted):  # the folder's name must be safe in PATH and in a shebang line
        name = re.split(r"[^\w-]", wanted)[0]
        wanted = f"{name}-{hashlib.sha256(wanted.encode()).hexdigest()[:12]}"
    prefix = _programs() / wanted
    if not (prefix / "complete").exists():
        _fetch(packages, prefix)
    return prefix


def may_download() -> bool:
    return os.environ.get("MAESTRO_NO_DOWNLOAD", "").lower() in ("", "0", "false")


def _programs() -> Path:
    """The folder of fetched programs, by its real path: they record it, and a sandbox has no link that leads there."""
    return (home() / "programs").resolve()


def _fetch(packages: Sequence[str], prefix: Path) -> None:
    import asyncio
    from multiprocessing.pool import ThreadPool

    import rattler
    from filelock import FileLock

    package = " and ".join(packages)
    if not may_download():
        raise InfrastructureError(f"{package} is not on PATH, and MAESTRO_NO_DOWNLOAD forbids fetching it. Install it.")
    cache = home_folder("programs", "cache")

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            list(packages),
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)

    with FileLock(cache / "lock"):
        if (prefix / "complete").exists():
            return
        notice = f"Fetching {package} from conda-forge into {prefix}, once. MAESTRO_NO_DOWNLOAD=1 forbids this."
        print(notice, file=sys.stderr)
        try:
            with ThreadPool(1) as thread:  # A gate or an agent's tool is called inside an event loop already.
                thread.apply(asyncio.run, [install()])
        except Exception as error:  # rattler's errors share no base class
            raise InfrastructureError(f"Could not fetch {package}: {error}. Install it and put it on PATH.") from error
        (prefix / "complete").touch()
