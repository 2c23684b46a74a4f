"""Ranges of versions, in the form that conda reads: `24`, `>=3.9,<3.13` or `20|22`. An empty one admits any."""

import re
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

_COMPARISON = re.compile(r"(\^|~>|~=?|[<>!=]=?|)\s*v?(\d+(?:\.\d+){0,2})(\.[xX*])?\S*")


def admits(wanted: str, version: str) -> bool:
    with suppress(InvalidVersion):
        return any(_specifiers(each).contains(Version(version), prereleases=True) for each in wanted.split("|"))
    return False


def admits_series(series: str, *ranges: str) -> bool:
    """Whether some release of a series, such as Python's 3.12 or Node's 22, is in all the ranges."""
    releases = [f"{series}.{number}" for number in (99, *range(40))]
    return any(all(admits(wanted, release) for wanted in ranges) for release in releases)


def from_manifest(text: str) -> str:
    """Convert a range as npm, Poetry or PEP 440 writes it, such as `^18.17 || >=20`, to conda's form."""
    alternatives = []
    for alternative in text.split("|"):
        if span := re.fullmatch(r"\s*(\S+) - (\S+)\s*", alternative):
            alternative = f">={span[1]} <={span[2]}"
        if parts := [_comparison(*each) for each in _COMPARISON.findall(alternative.replace(",", " "))]:
            alternatives.append(",".join(parts))
    return "|".join(alternatives)


def _comparison(operator: str, version: str, wildcard: str) -> str:
    numbers = [int(each) for each in version.split(".")]
    if operator == "^" or (operator.startswith("~") and len(numbers) == 1) or (operator == "~=" and len(numbers) == 2):
        return f">={version},<{numbers[0] + 1}"
    if operator.startswith("~"):
        return f">={version},<{numbers[0]}.{numbers[1] + 1}"
    if operator in ("", "=", "=="):
        return version
    if operator == "<=" and len(numbers) < 3:
        return "<" + ".".join(map(str, [*numbers[:-1], numbers[-1] + 1]))
    return f"!={version}.*" if operator == "!=" and wildcard else f"{operator}{version}"


def _specifiers(text: str) -> SpecifierSet:
    parts = [re.sub(r"^=?(\d[\d.]*?)(\.\*)?$", r"==\1.*", part.strip()) for part in text.split(",")]
    try:
        return SpecifierSet(",".join(parts))
    except InvalidSpecifier:
        return SpecifierSet("<0")  # match nothing on this machine, and leave the range to conda
