"""Gitignore-style path patterns, as scopes and policies use them."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec


@lru_cache(maxsize=1024)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    # People write ./src, which gitignore would never match.
    return GitIgnoreSpec.from_lines("**" if p in (".", "./") else p[1:] if p[:2] == "./" else p for p in patterns)


def covers(patterns: Iterable[str], path: str) -> bool:
    """Whether gitignore-style patterns match a path."""
    return _compiled(tuple(patterns)).match_file(path)


def valid_pattern(pattern: str) -> str:
    """Return the pattern, or raise ValueError if it is not valid gitignore syntax."""
    _compiled((pattern,))
    return pattern
