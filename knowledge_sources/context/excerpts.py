"""Finds the passages of code that a task is most likely about.

Source files are cut into passages: a function, a part of a long one, or the lines between functions. A passage scores
for the task's words, names and quoted text that it holds, and for being called by a passage that scores well.
The weights were chosen on every second real task of Contract-Bench, and checked on the others.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from gates.core.projects import is_test
from knowledge_sources.context.outline import outline
from knowledge_sources.context.relevance import Relevance, is_side_material, roots_of

_LONGEST = 40  # lines of a passage
_FOLLOWED = 6  # how many of the best passages have their calls followed
_CITED = 100.0  # the score of a passage whose lines the task cites
_IN_PROSE = 0.25  # the weight of a mention in a comment or docstring, which shares many words with any task
_FURTHER = 0.9  # the weight of each further passage of one file, since most changes span several files
_PROSE = re.compile(r'""".*?(?:"""|\Z)|^[ \t]*/\*.*?(?:\*/|\Z)|(?<!\S)(?:#|//) [^\n]*', re.M | re.S)
_CITATION = re.compile(r"([\w./-]+\.\w+)(?::|#L|,? lines? )(\d+)(?:(?:-L?| to )(\d+))?")


@dataclass(frozen=True)
class Excerpt:
    path: str
    first: int
    last: int
    text: str
    name: str = ""  # of the definition that it is in
    code: str = ""  # its text without comments and docstrings

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text))

    @cached_property
    def code_words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.code))


def best_excerpts(sources: Mapping[str, str], relevance: Relevance, room: int) -> list[Excerpt]:
    """The best passages of these files that fit in `room` characters, by file and line. Neighbours are joined."""
    passages = [passage for path, text in sources.items() for passage in _passages(path, text)]
    scores = _scores(passages, relevance)
    _follow_calls(scores)
    for passage in passages:
        scores[passage] *= _weight_of(passage.path)
    _spread_over_files(scores)
    _mark_cited(scores, relevance.about)
    ranked = sorted(passages, key=lambda passage: -scores[passage])
    least = min(max(scores.values(), default=0), _CITED) / 8
    chosen: list[Excerpt] = []
    for passage in ranked:
        if scores[passage] > least and len(passage.text) <= room:
            chosen.append(passage)
            room -= len(passage.text) + len(passage.path)
    return _joined(chosen)


def _passages(path: str, text: str) -> Iterator[Excerpt]:
    lines = text.split("\n")
    code = _PROSE.sub(lambda prose: "\n" * prose[0].count("\n"), text).split("\n")
    definitions = outline(path, text.encode(errors="replace"))
    # A short definition, such as a constant, stays with its neighbours.
    starts = {each.line: each.name for each in definitions if each.last_line - each.line >= 2}
    cuts = [1]
    for line in sorted(starts):
        start = _with_its_comment(lines, line, cuts[-1])
        starts[start] = starts[line]
        if start > cuts[-1]:
            cuts.append(start)
    for start, end in pairwise([*cuts, len(lines) + 1]):
        size = math.ceil((end - start) / math.ceil((end - start) / _LONGEST))
        for first in range(start, end, size):
            last = min(first + size, end) - 1
            span = slice(first - 1, last)
            yield Excerpt(path, first, last, "\n".join(lines[span]), starts.get(start, ""), "\n".join(code[span]))


def _with_its_comment(lines: list[str], line: int, earliest: int) -> int:
    """The first line of the comments and decorators that stand directly above this one."""
    while line > earliest and lines[line - 2].lstrip().startswith(("#", "/", "*", "@")):
        line -= 1
    return line


def _scores(passages: list[Excerpt], relevance: Relevance) -> dict[Excerpt, float]:
    """Each thing that the task mentions counts for more the fewer passages hold it."""
    roots = roots_of(relevance.about)
    names = set(relevance.names)

    def mentions_in(text: str, words: frozenset[str]) -> set[tuple[int, str]]:
        """Each with its weight."""
        return {
            *((1, root) for word in words for root in roots_of(word) & roots),
            *((2, name) for name in words & names),
            *((3, quoted) for quoted in relevance.quoted if quoted in text),
        }

    found = {passage: mentions_in(passage.text, passage.words) for passage in passages}
    holders = Counter(mention for mentions in found.values() for mention in mentions)
    worth = {mention: mention[0] * math.log(1 + len(passages) / count) for mention, count in holders.items()}
    best_file = max([*relevance.scores.values(), 1])
    scores = {}
    for passage, mentions in found.items():
        in_code = mentions and mentions_in(passage.code, passage.code_words)
        score = math.fsum(worth[mention] * (1 if mention in in_code else _IN_PROSE) for mention in mentions)
        score /= 0.75 + len(passage.words) / 200  # A long passage holds more words by chance.
        score += relevance.of_symbol(passage.name)
        scores[passage] = score * (1 + relevance.scores[passage.path] / best_file)
    return scores


def _follow_calls(scores: dict[Excerpt, float]) -> None:
    """Give a share of the best passages' scores to the definitions that they name."""
    defining = defaultdict(list)
    for passage in scores:
        if passage.name and not is_test(passage.path):
            defining[passage.name].append(passage)
    best = sorted(scores.items(), key=lambda pair: -pair[1])[:_FOLLOWED]
    for caller, score in best:
        called = [each for name in sorted(caller.code_words - {caller.name}) for each in defining.get(name, ())]
        for passage in called:
            scores[passage] += score / (2 + len(called))


def _spread_over_files(scores: dict[Excerpt, float]) -> None:
    better: Counter[str] = Counter()  # how many passages of each file score higher
    for passage in sorted(scores, key=lambda each: -scores[each]):
        scores[passage] *= _FURTHER ** better[passage.path]
        better[passage.path] += 1


def _weight_of(path: str) -> float:
    """How much a file's passages count. Tests and examples repeat a task's words, but the change is seldom in them."""
    if is_side_material(path):
        return 0.3
    return 0.4 if is_test(path) else 1


def _mark_cited(scores: dict[Excerpt, float], about: str) -> None:
    """Put first the lines that the task cites, as in `shop/orders.py:40-62`."""
    for path, first, last in _CITATION.findall(about):
        for passage in scores:
            is_the_file = f"/{passage.path}".endswith(f"/{path.removeprefix('./')}")
            if is_the_file and passage.first <= int(last or first) and int(first) <= passage.last:
                scores[passage] += _CITED


def _joined(passages: list[Excerpt]) -> list[Excerpt]:
    joined: list[Excerpt] = []
    for passage in sorted(passages, key=lambda each: (each.path, each.first)):
        if joined and (joined[-1].path, joined[-1].last + 1) == (passage.path, passage.first):
            before = joined.pop()
            passage = Excerpt(passage.path, before.first, passage.last, f"{before.text}\n{passage.text}")
        joined.append(passage)
    return joined
