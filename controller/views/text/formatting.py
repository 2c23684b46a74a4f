"""Words for people. Text from models and repositories stays text."""

import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import typer

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_TONES = {
    "green": "done passed met committed stable approved ok",
    "red": "fail failed blocked broken rejected blamed stopped error refused undone rolled_back",
    "yellow": "waiting review skipped unchecked warning stalled cancelled undelivered",
    "cyan": "plan assign exec valid commit check in_progress working submitted running starting",
}
_COLOURS = {word: colour for colour, words in _TONES.items() for word in words.split()}


def inert(text: str) -> str:
    """The text with escape codes and other controls written out, so that a terminal does not obey them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def inert_data(data: Any) -> Any:
    """Plain data, with all its text inert."""
    if isinstance(data, dict):
        return {inert_data(key): inert_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [inert_data(item) for item in data]
    return inert(data) if isinstance(data, str) else data


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(inert(text[: limit * 10]).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def paint(text: str, colour: str | None = None, **style: Any) -> str:
    """Colour the text, only for a terminal and not under NO_COLOR. `text` must be inert already."""
    wanted = sys.stdout.isatty() and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return typer.style(text, colour, **style) if text and wanted and not os.environ.get("NO_COLOR") else text


def colour_of(status: str) -> str | None:
    return _COLOURS.get(status.lower())


def table(rows: Sequence[Sequence[object]], status: int | None = None, indent: str = "") -> list[str]:
    """Aligned lines. The first row is the heading, and the column `status` takes the colour of its word."""
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for number, row in enumerate(cells):
        padded = [*(cell.ljust(width) for cell, width in zip(row[:-1], widths, strict=False)), row[-1]]
        if number and status is not None:
            padded[status] = paint(padded[status], colour_of(row[status]))
        line = "  ".join(padded).rstrip()
        lines.append(indent + (line if number else paint(line, dim=True)))
    return lines


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some(items: Sequence[str], limit: int = 8) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit} more" if len(items) > limit else "")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def spending(usage: dict[str, Any]) -> str:
    """What was spent, in words. A call with no known price never looks free."""
    tokens = counted(usage["tokens"], "token")
    parts = [f"{count:,} {kind}" for kind in ("cached", "reasoning") if (count := usage.get(f"{kind}_tokens"))]
    if parts:
        tokens += f" ({', '.join(parts)})"
    cost = usage["cost_usd"]
    unpriced = usage["unpriced_calls"]
    money = f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}"
    if not unpriced:
        return f"{tokens}, {money}"
    return f"{tokens}, " + (f"{money} and {counted(unpriced, 'call')} of unknown price" if cost else "price unknown")


def painted_diff(patch: str) -> str:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    return "\n".join(paint(line, colours.get(line[:1])) for line in inert(patch).split("\n"))


def as_yaml(data: Any) -> str:
    """Format data as YAML. Text of several lines is written as a block, so that it can be read."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    return yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=200).removesuffix("\n")
