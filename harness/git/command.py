"""Runs git through GitPython, with bytes in and out."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import git

from blackboard.errors import InfrastructureError

# Nothing that a repository or its owner has configured may run or change what is stored.
_QUIET = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.quotePath=false"]
IDENTITY = {
    "GIT_AUTHOR_NAME": "Maestro",
    "GIT_AUTHOR_EMAIL": "maestro@localhost",
    "GIT_COMMITTER_NAME": "Maestro",
    "GIT_COMMITTER_EMAIL": "maestro@localhost",
}
ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.devnull, **IDENTITY}


class GitError(InfrastructureError):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    env: dict[str, str] = field(default_factory=dict)

    def using(self, **env: str | Path) -> Self:
        return replace(self, env=self.env | {name: str(value) for name, value in env.items()})

    def raw(self, *arguments: str, input: bytes = b"") -> bytes:
        runner: Any = git.Git(self.folder)
        process = runner.execute(
            ["git", *[part for setting in _QUIET for part in ("-c", setting)], *arguments],
            istream=subprocess.PIPE,
            as_process=True,
            env={"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", **self.env},
        )
        output, errors = process.communicate(input)
        if process.returncode:
            raise GitError(f"git {arguments[0]} failed in {self.folder}: {errors.decode(errors='replace').strip()}")
        return bytes(output)

    def __call__(self, *arguments: str, input: bytes = b"") -> str:
        return self.raw(*arguments, input=input).decode(errors="replace").removesuffix("\n")

    def paths(self, command: str, *arguments: str) -> list[str]:
        return list(filter(None, os.fsdecode(self.raw(command, "-z", *arguments)).split("\0")))

    def succeeds(self, *arguments: str) -> bool:
        try:
            self.raw(*arguments)
        except GitError:
            return False
        return True

    def stage(self, paths: Iterable[str]) -> None:
        """Make the index agree with the work tree on these paths. Unlike `git add`, it never enters a submodule."""
        self.raw("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=nul_separated(paths))

    def submodules(self, commit: str) -> list[str]:
        entries = self.paths("ls-tree", "-r", "-d", commit)
        return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]

    def filters(self, paths: Iterable[str], *options: str) -> dict[str, str]:
        """The name of the filter of each path that has one."""
        said = self.raw("check-attr", "-z", "--stdin", *options, "filter", input=nul_separated(paths))
        fields = os.fsdecode(said).split("\0")
        named = zip(fields[::3], fields[2::3], strict=False)
        return {path: name for path, name in named if name not in ("unspecified", "unset", "set")}

    def blobs(self, ids: Iterable[str], max_bytes: int = 2**20) -> dict[str, bytes]:
        """The content of each blob that is no larger than `max_bytes`, by id."""
        if not (names := "".join(f"{id}\n" for id in ids)):
            return {}
        sizes = [line.split() for line in self("cat-file", "--batch-check", input=names.encode()).splitlines()]
        small = {line[0]: int(line[2]) for line in sizes if line[1] == "blob" and int(line[2]) <= max_bytes}
        stream = BytesIO(self.raw("cat-file", "--batch", input="".join(f"{id}\n" for id in small).encode()))
        contents = {}
        for id, size in small.items():
            stream.readline()
            contents[id] = stream.read(size + 1)[:-1]
        return contents

    def pack(self, commit: str, since: list[str]) -> bytes:
        """A pack of the objects that `commit` has and the commits `since` lack."""
        revisions = "".join([f"{commit}\n", *(f"^{each}\n" for each in since)])
        return self.raw("pack-objects", "--revs", "--stdout", "-q", input=revisions.encode())

    def pack_without_history(self, commit: str) -> bytes:
        revisions = f"--shallow {commit}\n{commit}\n".encode()
        return self.raw("pack-objects", "--revs", "--stdout", "-q", "--window=0", input=revisions)

    def unpack(self, pack: bytes) -> None:
        self.raw("index-pack", "--stdin", input=pack)


def nul_separated(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
