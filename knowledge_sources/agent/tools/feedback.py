"""What an agent is told about an edit: where a quotation nearly matched, and whether the file still parses."""

import json
import subprocess
import tomllib
from collections import Counter
from difflib import get_close_matches

from ruff import find_ruff_bin  # type: ignore[import-untyped, unused-ignore]

from gates.languages.base.syntax_tree import errors
from gates.languages.registry import parse
from knowledge_sources.agent.tools.source_text import lines_of

_MAX_CHECKED_BYTES = 2**20
_COMPARED_LINES = 20_000
_HINT_LINES = 30


def near_miss(text: str, quoted: str) -> str:
    """The lines most like the quotation, to be quoted again."""
    lines = lines_of(text)
    wanted = [line.strip() for line in lines_of(quoted)]
    places: dict[str, list[int]] = {}
    for number, line in enumerate(lines[:_COMPARED_LINES]):
        places.setdefault(line.strip()[:200], []).append(number)
    votes: Counter[int] = Counter()  # for the line at which the quotation would start
    for offset, line in [(offset, line[:200]) for offset, line in enumerate(wanted) if line][:8]:
        like = [line] if line in places else get_close_matches(line, places, n=1)
        for known in like or [known for known in places if line in known][:1]:
            votes.update({max(number - offset, 0): len(line) for number in places[known]})
    if not votes:
        return "Nothing in it comes close. Read the file again."
    start = votes.most_common(1)[0][0]
    found = lines[start : start + len(wanted)]
    how = "differ only in white space" if "".join(found).split() == quoted.split() else "come closest"
    return f"Lines {start + 1}-{start + len(found)} {how}:\n" + "".join(found[:_HINT_LINES])[:4000]


def new_syntax_error(path: str, before: bytes, after: bytes) -> str:
    """The syntax error that an edit has made, if any.

    A file that did not parse before is passed over: it may be in a dialect that the parser does not know.
    """
    error = _syntax_error(path, after)
    return f"\nIt now has a syntax error: {error}" if error and not (before and _syntax_error(path, before)) else ""


def _syntax_error(path: str, source: bytes) -> str:
    if len(source) > _MAX_CHECKED_BYTES:
        return ""
    if path.endswith((".py", ".pyi")):
        return _python_error(source)
    if path.endswith((".json", ".toml")):
        try:
            (json.loads if path.endswith(".json") else tomllib.loads)(source.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError) as error:
            return str(error)
    for node in errors(root) if (root := parse(path, source)) else ():
        near = (node.text or b"").decode(errors="replace").strip().partition("\n")[0][:60]
        return f"line {node.start_point.row + 1}: " + (f"expected {node.type}" if node.is_missing else f"near `{near}`")
    return ""


def _python_error(source: bytes) -> str:
    """A Python file's syntax error, if any.

    Two parsers are asked: tree-sitter accepts bad indentation, and this interpreter may not know the project's newer
    syntax.
    """
    options = ["--isolated", "--no-cache", "--select", "E9", "--target-version", "py314", "--output-format", "json"]
    ran = subprocess.run([find_ruff_bin(), "check", *options, "-"], input=source, capture_output=True, cwd="/")
    for item in json.loads(ran.stdout or "[]"):
        if item["code"] == "invalid-syntax":
            return f"line {item['location']['row']}: {item['message']}"
    return ""
