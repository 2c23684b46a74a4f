"""Shortens what a model would otherwise read many times: one fault often fails many tests in the same way."""

import re

_SHORTEST_RUN = 4  # lines
_SHORTEST_CAUSE = 40  # characters. A shorter one takes no more room than the words that would replace it.
_FRAME = re.compile(r'\b([\w-]{1,80}\.\w{1,8})(?::|", line )\d')
_FAILED = " failed: "


def each_traceback_once(output: str) -> str:
    """A command's output, in which stack frames that stood there before are left out. Other text stays as it is."""
    lines = output.split("\n")
    first_seen: dict[tuple[str, ...], int] = {}
    kept = []
    at = 0
    while at < len(lines):
        earlier = first_seen.setdefault(tuple(lines[at : at + _SHORTEST_RUN]), at)
        run = lines[at : at + max(_common_length(lines, earlier, at), 1)]
        files = _FRAME.findall("\n".join(run)) if len(run) >= _SHORTEST_RUN else []
        if len(files) >= 2:
            kept += [run[0], f"[{len(run) - 2} lines as above, through {', '.join(dict.fromkeys(files))}]", run[-1]]
        else:
            kept += run
        at += len(run)
    return "\n".join(kept)


def _common_length(lines: list[str], earlier: int, later: int) -> int:
    """How many lines from `later` on repeat those from `earlier` on, without the two runs overlapping."""
    length = 0
    while earlier + length < later and later + length < len(lines) and lines[earlier + length] == lines[later + length]:
        length += 1
    return length


def each_cause_once(feedback: list[str]) -> list[str]:
    """The reasons for which an attempt was sent back. Tests that failed with one message follow the first of them."""
    alike: dict[str, list[str]] = {}
    for reason in dict.fromkeys(feedback):
        cause = reason.partition(_FAILED)[2]
        alike.setdefault(cause if len(cause) >= _SHORTEST_CAUSE else reason, []).append(reason)
    return [
        line
        for first, *others in alike.values()
        for line in (first, *(f"{other.partition(_FAILED)[0]} failed in the same way." for other in others))
    ]
