"""What an agent is shown of the repository before its first step."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from gates.core.projects import is_test
from gates.languages.registry import language_of
from harness.actions.harness import Harness
from harness.git.patterns import covers
from harness.policy.validator import Refused
from knowledge_sources.agent.tools.source_text import SourceText
from knowledge_sources.context.excerpts import Excerpt, best_excerpts
from knowledge_sources.context.relevance import Relevance
from knowledge_sources.context.repository_map import draw_map

# A project's instructions for coding agents. Of those in one folder, the first is shown.
_CONVENTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".cursorrules")
_CONVENTION_CHARACTERS = 3000
_FEW_FILES = 25  # A repository with no more is shown whole, if it fits.
_WHOLE_CHARACTERS = 6000  # at least this much room is given to such a repository
_FEW_IN_SCOPE = 6
_LARGEST_READ = 2**19
_SEARCHED_FILES = 120
_SEARCHED_CHARACTERS = 1_500_000

ReadText = Callable[[str], str | None]


@dataclass(frozen=True)
class Briefing:
    map: str
    contents: dict[str, str]  # of small files that the work is about, which saves a step each
    excerpts: list[Excerpt]  # of larger ones
    conventions: dict[str, str]  # each AGENTS.md or its like that applies, the root's first
    all_files: list[str] | None  # if the repository is so small that the content of each is shown


def brief(
    harness: Harness,
    about: str,
    scope: list[str],
    room: int = 10_000,
    only_tests: bool = False,
    shown_elsewhere: Collection[str] = (),
) -> Briefing:
    """Choose what to show of the repository for the text `about`, in some `room` characters beside AGENTS.md.

    With `only_tests`, no other files' content is shown.
    """

    @cache
    def read(path: str) -> bytes | None:
        return _read(harness, path)

    def text(path: str) -> str | None:
        source = None if (data := read(path)) is None else SourceText.of(data)
        return source.shown if source else None

    files = [path for path in harness.workspace.files() if path.isprintable()]
    relevance = Relevance(harness.workspace, files, about, scope)
    ranked = relevance.ranked()
    guides = _guides(set(files), scope or ranked[:3], text)
    hidden = {*guides, *shown_elsewhere}
    showable = [path for path in ranked if path not in hidden and (is_test(path) or not only_tests)]
    contents = _fitting(showable, text, max(room, _WHOLE_CHARACTERS)) if len(files) <= _FEW_FILES else {}
    excerpts = []
    if any(language_of(path) and path not in contents for path in showable):
        contents = _fitting(_asked_for(showable, relevance, scope), text, room // 2)
        sources = _sources([path for path in showable if path not in contents], text)
        excerpts = best_excerpts(sources, relevance, room * 3 // 4 - sum(map(len, contents.values())))
    used = sum(map(len, contents.values())) + sum(len(each.text) for each in excerpts)
    return Briefing(
        map=draw_map(relevance, read, {*contents, *shown_elsewhere}, excerpts, min(room - used, room // 3)),
        contents=contents,
        excerpts=excerpts,
        conventions={path: _start_of(guide, _CONVENTION_CHARACTERS // len(guides)) for path, guide in guides.items()},
        all_files=sorted(files) if set(files) <= {*contents, *hidden} else None,
    )


def _read(harness: Harness, path: str) -> bytes | None:
    """A file's content. None if the agent may not read it, or if it is too large."""
    try:
        path = harness.resolve(path)
    except Refused:
        return None
    full = harness.workspace.root / path
    denied = covers(harness.validator.policy.filesystem.deny, path)
    return full.read_bytes() if not denied and full.is_file() and full.stat().st_size <= _LARGEST_READ else None


def _guides(files: Collection[str], places: list[str], text: ReadText) -> dict[str, str]:
    """The instructions for agents in each folder on the way to these places."""
    folders = {PurePosixPath(), *(folder for place in places for folder in PurePosixPath(place, "x").parents)}
    guides = {}
    for folder in sorted(folders):
        for path in (str(folder / name) for name in _CONVENTIONS):
            if path in files and (guide := text(path)):
                guides[path] = guide
                break
    return guides


def _asked_for(paths: list[str], relevance: Relevance, scope: list[str]) -> list[str]:
    """The files that the task names, and those in its scope if they are few."""
    named = [path for path in paths if relevance.is_named(path)]
    in_scope = [path for path in paths if covers(scope, path)] if scope else []
    return list(dict.fromkeys(named + in_scope)) if len(in_scope) <= _FEW_IN_SCOPE else named


def _fitting(paths: list[str], text: ReadText, room: int) -> dict[str, str]:
    """The content of each of these files, in order, for which there is still room."""
    contents = {}
    for path in paths[:_FEW_FILES]:
        if (content := text(path)) is not None and len(content) <= room:
            contents[path] = content
            room -= len(content)
    return contents


def _sources(ranked: list[str], text: ReadText) -> dict[str, str]:
    """The best-ranked source files, up to a limit that keeps the cost from growing with the repository."""
    sources = {}
    left = _SEARCHED_CHARACTERS
    for path in [path for path in ranked if language_of(path)][:_SEARCHED_FILES]:
        if left > 0 and (content := text(path)):
            sources[path] = content
            left -= len(content)
    return sources


def _start_of(guide: str, limit: int) -> str:
    return guide if len(guide) <= limit else guide[:limit] + "\n[It goes on: read the file for the rest.]"
