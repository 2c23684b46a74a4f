"""A map of a repository for one task: the files and definitions that matter most, in a given number of characters.

Only the best-ranked files are parsed, so its cost hardly grows with the repository.
"""

from collections.abc import Callable, Collection

from gates.languages.registry import language_of
from knowledge_sources.agent.tools.files import top_level
from knowledge_sources.context.excerpts import Excerpt
from knowledge_sources.context.outline import Definition, outline
from knowledge_sources.context.relevance import Relevance

_PARSED_FILES = 80
_PARSED_BYTES = 2 * 2**20
_ALL_LISTED = 40  # a repository with no more files has each one listed
_TOP_LEVEL = 24


def draw_map(
    relevance: Relevance,
    read: Callable[[str], bytes | None],
    shown: Collection[str],
    excerpts: Collection[Excerpt],
    room: int,
) -> str:
    """The map as text. It has no definition from the files that are `shown` whole, or from the excerpts."""
    ranked = relevance.ranked()
    outlines = _outlines([path for path in ranked if path not in shown], read)
    small = len(ranked) <= _ALL_LISTED
    top = top_level(sorted(ranked))
    more = ", ..." if len(top) > _TOP_LEVEL else ""
    header = [] if small else [f"At the top: {', '.join(top[:_TOP_LEVEL])}{more}", ""]
    chosen: dict[str, dict[int, str]] = {path: {} for path in (ranked if small else ())}
    room -= sum(map(len, [*header, *chosen]))
    for _, path, symbol in sorted(_offers(relevance, ranked, outlines), key=lambda offer: -offer[0]):
        lines = {}
        if symbol and any(each.path == path and each.first <= symbol.line <= each.last for each in excerpts):
            continue
        if symbol:
            wanted = [each for each in outlines[path] if each is symbol or each.line in symbol.holders]
            lines = {each.line: f"{'  ' * (len(each.holders) + 1)}{each.line} {each.heading}" for each in wanted}
        new = [text for line, text in lines.items() if line not in chosen.get(path, ())]
        if path not in chosen:
            new.append(path)
        if (room := room - sum(len(text) + 1 for text in new)) < 0:
            break
        chosen.setdefault(path, {}).update(lines)
    body = [text for path in sorted(chosen) for text in (path, *(text for _, text in sorted(chosen[path].items())))]
    return "\n".join([*header, *body])


def _outlines(ranked: list[str], read: Callable[[str], bytes | None]) -> dict[str, tuple[Definition, ...]]:
    outlines: dict[str, tuple[Definition, ...]] = {}
    left = _PARSED_BYTES
    for path in filter(language_of, ranked):
        if len(outlines) == _PARSED_FILES or left <= 0:
            break
        source = read(path) or b""
        outlines[path] = outline(path, source)
        left = left - len(source)
    return outlines


def _offers(
    relevance: Relevance, ranked: list[str], outlines: dict[str, tuple[Definition, ...]]
) -> list[tuple[float, str, Definition | None]]:
    """What might go on the map, each with its worth. A file's further definitions are worth ever less."""
    best = max([*relevance.scores.values(), 1])
    offers: list[tuple[float, str, Definition | None]] = []
    for path in dict.fromkeys([*ranked[:_PARSED_FILES], *outlines]):
        share = 0.1 + relevance.scores[path] / best
        if path in outlines or share > 0.3:  # an image or a dotfile that the task hardly touches is not worth a line
            offers.append((3 * share, path, None))
        worths = [(_worth(relevance, symbol), symbol) for symbol in outlines.get(path, ())]
        for place, (worth, symbol) in enumerate(sorted(worths, key=lambda each: -each[0])):
            weight = max(share, 0.5) if worth >= 10 else share
            offers.append((weight * worth / (1 + place / 12), path, symbol))
    return offers


def _worth(relevance: Relevance, symbol: Definition) -> float:
    return relevance.of_symbol(symbol.name) + (0.5 if symbol.holders or symbol.name.startswith("_") else 1)
