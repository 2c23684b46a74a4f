"""What an agent is shown of the repository before its first step."""

import re
from dataclasses import dataclass

from harness.actions import Harness
from harness.git.patterns import covers

_LISTED_FILES = 120
_SHOWN_CHARACTERS = 6000


@dataclass(frozen=True)
class Briefing:
    files: list[str]  # the most relevant first
    unlisted: int
    contents: dict[str, str]  # of small files that the work is about, which saves a step each
    conventions: str  # the project's AGENTS.md

    @property
    def all_files(self) -> list[str] | None:
        """The repository's files, if it is so small that the content of each is shown."""
        return self.files if not self.unlisted and set(self.files) <= {*self.contents, "AGENTS.md"} else None


def brief(harness: Harness, about: str, scope: list[str]) -> Briefing:
    workspace, words = harness.workspace, set(re.findall(r"[\w./-]*\w", about))
    stems = {word.lower() for word in re.findall(r"[^\W_]{3,}", about)}

    def rank(path: str) -> tuple[int, int]:
        name = path.rpartition("/")[2]
        near = covers(scope, path) + (name.partition(".")[0].removeprefix("test_").lower() in stems)
        return (-3 if path in words or name in words else -near), path.count("/")

    def text(path: str, limit: int) -> str | None:
        full = workspace.root / path
        if not workspace.holds(path) or full.is_symlink() or full.stat().st_size > limit:
            return None
        content = full.read_text(errors="replace")
        return None if "\0" in content else content

    ranked = sorted(workspace.files(), key=rank)
    contents, room = {}, _SHOWN_CHARACTERS
    for path in ranked[:10]:
        if (
            (rank(path)[0] < 0 or len(ranked) <= 10)
            and path != "AGENTS.md"
            and (content := text(path, room)) is not None
        ):
            contents[path] = content
            room -= len(content)
    listed = sorted(ranked[:_LISTED_FILES])
    return Briefing(listed, len(ranked) - len(listed), contents, text("AGENTS.md", 100_000) or "")
