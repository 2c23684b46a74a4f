"""Tells a generated value from words, by entropy and by shape."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import PurePosixPath

DEFAULT = 4.5
THRESHOLDS = {
    **dict.fromkeys((".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), 5.0),
    **dict.fromkeys((".yaml", ".yml"), 5.5),
}
_STATED_FOR = (64, 64)  # the length and alphabet at which a threshold holds as it is written
_PIECE = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_NAME = re.compile(rb"[A-Z]?[a-z]+\d?|[A-Z]+\d?|\d")
_ALPHABETS = [(re.compile(each), size) for each, size in ((rb"[0-9a-f-]+|[0-9A-F-]+", 16), (rb"[^A-Z]+|[^a-z]+", 36))]


def threshold_of(path: str, configured: Mapping[str, float]) -> float:
    suffix = suffix_of(path)
    return configured.get(suffix, THRESHOLDS.get(suffix, DEFAULT))


def suffix_of(path: str) -> str:
    """The file's suffix in lower case. Unlike with `Path.suffix`, that of `.env` is `.env`."""
    return "." + PurePosixPath(path).name.rpartition(".")[2].lower()


def entropy(value: bytes) -> float:
    """The value's Shannon entropy, in bits per character."""
    return -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())


def exceeds(value: bytes, threshold: float) -> bool:
    """Whether the value's entropy reaches the threshold, once that is scaled to the value's length and alphabet.

    Twenty characters cannot exceed 4.32 bits, nor hex 4, so the threshold falls with what a random value would reach.
    """
    alphabet = next((size for pattern, size in _ALPHABETS if pattern.fullmatch(value)), 64)
    scale = _expected(min(len(value), _STATED_FOR[0]), alphabet) / _expected(*_STATED_FOR)
    return entropy(value) >= threshold * scale


def looks_generated(value: bytes) -> bool:
    """Whether the value looks random. Names and paths are made of words, while random text keeps switching case."""
    segments = re.split(rb"[-_/.]", value)
    if len(segments) > 2 and sum(len(each) + 1 for each in segments if _NAME.fullmatch(each)) > 0.7 * len(value):
        return False
    pieces = _PIECE.findall(value)
    words = sum(len(piece) for piece in pieces if len(piece) > 2 and re.search(rb"[aeiou].*[a-z]|[a-z][aeiou]", piece))
    letters = sum(map(len, pieces))
    mixed = bool(re.search(rb"[A-Z]", value) and re.search(rb"[a-z]", value))
    return (
        bool(pieces) and letters < 3.4 * len(pieces) and words < (0.5 if mixed else 0.8) * letters and not counts(value)
    )


def counts(value: bytes) -> bool:
    """Whether much of the value is a sequence or a repeated character, as in `abcdef123456` and `xxxxxxxx`."""
    return sum(0 <= after - before <= 1 for before, after in pairwise(value)) > 0.5 * len(value)


@cache
def _expected(length: int, alphabet: int) -> float:
    """The mean entropy of random values of this length. Each symbol's count is binomial."""
    p = 1 / alphabet
    chances = ((n, math.comb(length, n) * p**n * (1 - p) ** (length - n)) for n in range(1, length + 1))
    return -alphabet * sum(chance * n / length * math.log2(n / length) for n, chance in chances)
