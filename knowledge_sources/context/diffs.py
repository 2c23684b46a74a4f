"""A diff as a reviewer is shown it."""

import re

_HUNK = re.compile(r"@@ \S+ \+(\d+)")
_REPEATS_THE_NAME = ("index ", "--- ", "+++ ")  # lines of a file's header that add nothing to its first


def numbered(diff: str) -> str:
    """The patch with each line's number in the new file, which a model cannot count out for itself."""
    lines = []
    number = None  # in a file's header
    for line in diff.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith("diff --git "):
            number = None
        elif number is None and line.startswith(_REPEATS_THE_NAME):
            continue
        elif number and line.startswith((" ", "+")):
            line = f"{number} {line}"
            number = number + 1
        lines.append(line.removesuffix("\r"))
    return "\n".join(lines)


def within(diff: str, room: int) -> tuple[str, list[str]]:
    """The files of a diff that fit, and the names of the rest.

    The smallest come first, so that a generated file hides no other.
    """
    files = [numbered(part) for part in re.split(r"^(?=diff --git )", diff, flags=re.M) if part]
    shown = {file for file in sorted(files, key=len) if (room := room - len(file)) >= 0}
    unshown = [file.partition("\n")[0].rpartition(" b/")[2] for file in files if file not in shown]
    return "".join(file for file in files if file in shown), unshown
