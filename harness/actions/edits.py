"""What an action does to one file."""

import difflib
import os
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from blackboard.model.events import digest

Kind = Literal["file", "program", "link", "absent"]

_MODES = {"file": "100644", "program": "100755", "link": "120000"}


class FileState(BaseModel):
    """A path as an action left it, so that a takeover can rebuild the workspace."""

    kind: Kind
    data: str = ""  # base64

    @classmethod
    def of(cls, kind: Kind, content: bytes | None) -> Self:
        return cls(kind="absent") if content is None else cls(kind=kind, data=b64encode(content).decode())

    @property
    def content(self) -> bytes | None:
        return None if self.kind == "absent" else b64decode(self.data)


def read_entry(full: Path) -> tuple[Kind, bytes]:
    """A file's content, or a link's target."""
    if full.is_symlink():
        return "link", os.fsencode(full.readlink())
    return "program" if full.stat().st_mode & 0o100 else "file", full.read_bytes()


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes | None  # None where there is no file
    after: bytes | None
    kind: Kind = "file"  # what the path is after the edit
    was_plain: bool = True  # False if the path is known to have held a program or a link

    @property
    def state(self) -> FileState:
        return FileState.of(self.kind, self.after)

    def diff(self) -> str:
        old = "/dev/null" if self.before is None else f"a/{self.path}"
        new = "/dev/null" if self.after is None else f"b/{self.path}"
        lines = [f"diff --git a/{self.path} b/{self.path}\n"]
        if self.after is not None and (self.before in (None, self.after) or self.kind != "file" or not self.was_plain):
            heading = "new file mode" if self.before is None else "new mode"
            lines.append(f"{heading} {_MODES[self.kind]}\n")
        before = self.before or b""
        after = self.after or b""
        if b"\0" in before[:8000] + after[:8000]:
            sizes = f"{len(before):,} bytes, then {len(after):,} with the hash {digest(after)}"
            return "".join([*lines, f"Binary files {old} and {new} differ ({sizes})\n"])
        lines += difflib.unified_diff(_split(before), _split(after), old, new)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _split(content: bytes) -> list[str]:
    *whole, last = content.decode(errors="backslashreplace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def lines_of(contents: Iterable[bytes | None]) -> Counter[bytes]:
    """Count the lines of these files, ignoring indentation, so that a moved or re-indented line counts as kept."""
    return Counter(line.strip() for content in contents if content for line in content.splitlines())
