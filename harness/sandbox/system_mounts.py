"""The parts of this machine that every sandbox holds: its programs and libraries, read-only."""

import os
from functools import cache, lru_cache
from pathlib import Path

from harness.sandbox.protocol import Mount

# Never all of / or /etc: a unix socket on a read-only mount can still be connected to.
_ROOTS = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
_PROCESSORS = Path("/sys/devices/system/cpu")  # without it tcmalloc aborts, and so MongoDB 8
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd", "group", "hosts"),
    *("nsswitch.conf", "os-release", "mime.types", "protocols", "services", "fonts", "java-*", "maven", "python3*"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/cert.pem"),
)


@cache
def system_links() -> dict[Path, Path]:
    """The top-level system folders that are symlinks, with their targets, such as /bin to usr/bin."""
    return {path: path.readlink() for name in _ROOTS if (path := Path("/", name)).is_symlink()}


@cache
def _system_mounts() -> list[Mount]:
    paths = [*(Path("/", name) for name in _ROOTS), *(path for name in _ETC for path in Path("/etc").glob(name))]
    return [Mount(path, path) for path in (*paths, _PROCESSORS) if path.exists() and path not in system_links()]


@cache
def system_files() -> frozenset[Mount]:
    """The system's mounts that are single files, and that this user may read."""
    return frozenset(each for each in _system_mounts() if each.source.is_file() and os.access(each.source, os.R_OK))


@lru_cache(maxsize=256)
def with_system(*mounts: Mount) -> tuple[Mount, ...]:
    """The system's mounts, then those of `mounts` that they do not already cover, with parents before children."""
    kept = {mount.target: mount for mount in _system_mounts()}
    for mount in sorted(mounts, key=lambda mount: len(mount.target.parts)):
        around = next((kept[path] for path in (mount.target, *mount.target.parents) if path in kept), None)
        shown = around and around.source == around.target and not around.writable
        linked = any(map(mount.target.is_relative_to, system_links()))
        if mount.writable or mount.source != mount.target or not (shown or linked):
            kept[mount.target] = mount
    return tuple(kept.values())
