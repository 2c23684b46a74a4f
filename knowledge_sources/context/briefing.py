"""What an agent is shown of the repository before its first step."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from gates.core.projects import is_test
from gates.languages.registry import language_of
from harness.actions.harness import Harness
from harness.git.patterns import covers
from harness.policy.validator import Refused
from knowledge_sources.agent.tools.source_text import SourceText
from knowledge_sources.context.relevance import NAMED, Relevance
from knowledge_sources.context.repository_map import draw_map

CONVENTIONS = "AGENTS.md"

_FEW_FILES = 10  # of a repository with no more, all are shown that fit
_SHOWN_CHARACTERS = 6000
_CONVENTION_CHARACTERS = 3000
_LARGEST_READ = 2**19


@dataclass(frozen=True)
class Briefing:
    map: str
    contents: dict[str, str]  # of small files that the work is about, which saves a step each
    conventions: dict[str, str]  # each AGENTS.md that applies, the root's first
    all_files: list[str] | None  # if the repository is so small that the content of each is shown


def brief(harness: Harness, about: str, scope: list[str], room: int = 5000, only_tests: bool = False) -> Briefing:
    """In about `room` characters, beside AGENTS.md. With `only_tests`, no other files' content is shown."""
    workspace = harness.workspace

    def read(path: str) -> bytes | None:
        try:
            path = harness.resolve(path)
        except Refused:
            return None
        full = workspace.root / path
        denied = covers(harness.validator.policy.filesystem.deny, path)
        return full.read_bytes() if not denied and full.is_file() and full.stat().st_size <= _LARGEST_READ else None

    def text(path: str) -> str | None:
        source = None if (data := read(path)) is None else SourceText.of(data)
        return source.shown if source else None

    files = [path for path in workspace.files() if path.isprintable()]
    relevance = Relevance(workspace, files, about, scope)
    leading = relevance.ranked()[:_FEW_FILES]
    few = len(files) <= _FEW_FILES
    best = max(relevance.scores.values(), default=0)
    contents = {}
    left = _SHOWN_CHARACTERS if few else room * 3 // 5
    for path in leading:
        score = relevance.scores[path]  # prose shares words with any task, so it is shown only if it is named
        wanted = few or score >= NAMED or (bool(language_of(path)) and score > best / 5)
        wanted &= PurePosixPath(path).name != CONVENTIONS and (is_test(path) or not only_tests)
        if wanted and (content := text(path)) is not None and len(content) <= left:
            contents[path] = content
            left = left - len(content)
    places = [*scope, *(path for path in leading[:3] if not scope)]
    folders = sorted({PurePosixPath(), *(folder for place in places for folder in PurePosixPath(place, "x").parents)})
    guides = {
        path: guide for folder in folders if (path := str(folder / CONVENTIONS)) in files and (guide := text(path))
    }
    return Briefing(
        map=draw_map(relevance, read, contents, room - sum(map(len, contents.values()))),
        contents=contents,
        conventions={path: _start_of(guide, _CONVENTION_CHARACTERS // len(guides)) for path, guide in guides.items()},
        all_files=sorted(files) if set(files) <= {*contents, *guides} else None,
    )


def _start_of(guide: str, limit: int) -> str:
    return guide if len(guide) <= limit else guide[:limit] + "\n[It goes on: read the file for the rest.]"
