"""Text from users and models as Markdown that stays text: it mentions nobody, and refers to no issue."""

import re

from knowledge_sources.prompting import fence_for

_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )")
_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
# No backslash stops a forge from calling up @someone, or from closing #12. A zero-width space does.
_REFERENCE = re.compile(r"@(?=\w)|[#!](?=\d)|\bGH-(?=\d)|/(?:issues|pulls?)/(?=\d)", re.I)
_LINK = re.compile(r":(?=//)|(?<=www)\.")
_BREAK = "\u200b"


def as_text(line: str) -> str:
    """One line of prose. What stands in backticks is shown as code, and no other mark has a meaning."""
    parts = _CODE_SPAN.split(" ".join(line.split()))
    return "".join(as_code(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))


def as_code(line: str) -> str:
    if not line.strip() or "|" in line:  # A bar would end a table's cell, even inside code.
        return _escaped(line)
    fence = fence_for(line, 1)
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{_unreferenced(line)}{padding}{fence}"


def as_block(text: str) -> str:
    fence = fence_for(text, 3)
    return f"{fence}text\n{_unreferenced(text)}\n{fence}"


def folded(summary: str, lines: list[str]) -> list[str]:
    """A block that opens on a click. `summary` must be our own words."""
    return [f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINK.sub(rf"\g<0>{_BREAK}", _unreferenced(text)))


def _unreferenced(text: str) -> str:
    """Break up mentions and references to issues.

    Also for code, since a forge may copy a description into a commit, where Markdown means nothing.
    """
    return _REFERENCE.sub(rf"\g<0>{_BREAK}", text)
