"""Tools for the files of a workspace."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, product
from pathlib import PurePosixPath

from harness.actions.harness import Harness
from harness.git.command import GitError
from harness.git.patterns import covers
from harness.policy.validator import Refused
from knowledge_sources.agent.tools.feedback import near_miss, new_syntax_error
from knowledge_sources.agent.tools.source_text import SourceText, lines_of
from knowledge_sources.agent.tools.toolbox import MAX_RESULT_CHARACTERS
from knowledge_sources.prompting import cut

_LINES_AT_ONCE = 400
_LONGEST_LINE = 2000
_LISTED = 200
_MATCHES = 80
_WORTH_KEEPING = 2000  # characters of a refused write


@dataclass(frozen=True)
class Reading:
    harness: Harness
    numbered: bool = False  # for a role that cites lines; one that edits quotes them, and numbers get in the way

    def tools(self) -> list[Callable[..., str]]:
        return [self.read_file, self.list_files, self.search]

    def read_file(self, path: str, start: int = 1, end: int = 0) -> str:
        """Read a file, or its lines from start to end."""
        data = _read(self.harness, path)
        if not (text := SourceText.of(data)):
            return f"{path} is binary ({len(data):,} bytes)."
        lines = lines_of(text.shown)
        first = max(start, 1)
        room = MAX_RESULT_CHARACTERS - 200
        asked = lines[first - 1 : end if end > 0 else first - 1 + _LINES_AT_ONCE]
        shown: list[str] = []
        for number, line in enumerate(asked, first):
            line = (f"{number}\t" if self.numbered else "") + cut(line, _LONGEST_LINE)
            if (room := room - len(line)) < 0:
                break
            shown.append(line)
        if not shown:
            return f"There are no such lines: {path} has {len(lines)}." if lines else "(empty)"
        if len(shown) == len(lines):
            return "".join(shown)
        why = "; no more fit in one result" if len(shown) < len(asked) else ""
        return f"[lines {first}-{first + len(shown) - 1} of {len(lines)}{why}]\n" + "".join(shown)

    def list_files(self, folder: str = ".") -> str:
        """List the files under a folder."""
        paths = _files(self.harness, folder := self.harness.resolve(folder))
        if len(paths) <= _LISTED:
            return "\n".join(paths) or f"There are no files under {folder}."
        return "\n".join(top_level(paths, folder))

    def search(self, pattern: str, folder: str = ".", glob: str = "", context: int = 0) -> str:
        """Find lines that match a Perl regular expression, in a folder or file. `glob` is such as *.py; `context`
        adds that many lines around each."""
        options = ["-n", "-z", "-I", "--untracked", f"-C{min(max(context, 0), 20)}", "-e", pattern.replace("\0", "")]
        try:
            found = self.harness.workspace.git("grep", "-P", *options, "--", self.harness.resolve(folder))
        except GitError as error:
            cause = str(error).partition("fatal: ")[2]
            return f"Error in the pattern: {cause}" if cause else "Nothing matches."
        rows = [row for line in found.split("\n") if len(row := line.split("\0", 2)) == 3]
        try:
            wanted = {path for path in {row[0] for row in rows} if covers(_alternatives(glob or "**"), path)}
        except ValueError as error:
            raise Refused(f"{glob!r} is no glob.") from error
        return _grouped([row for row in rows if row[0] in wanted], _MATCHES * (3 if context else 1))


def _alternatives(glob: str) -> list[str]:
    """The patterns that `*.{js,ts}` stands for."""
    parts = re.split(r"\{([^{}]*,[^{}]*)\}", glob)
    choices = [part.split(",") if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(each) for each in islice(product(*choices), _LISTED)]


@dataclass(frozen=True)
class Writing:
    harness: Harness

    def tools(self) -> list[Callable[..., str]]:
        return [self.write_file, self.edit_file, self.delete_file, self.move_file]

    def write_file(self, path: str, content: str) -> str:
        """Create a file, or replace all of it."""
        before = b""
        after = content.encode()
        full = self.harness.workspace.root / self.harness.resolve(path)
        if full.is_file() and full.stat().st_size < 2**20 and "\r" not in content:
            before = full.read_bytes()
            if text := SourceText.of(before):
                after = text.replaced([(0, len(text.exact))], content)
        try:
            self.harness.write(path, after)
        except Refused as refusal:
            if len(content) < _WORTH_KEEPING:
                raise
            self.harness.shell.give("refused", content)
            advice = "The content is kept in $HOME/refused, so you can fix it there and copy it without retyping."
            raise Refused(f"{refusal} {advice}") from refusal
        if after and after == before:
            return f"{path} had exactly this content already, so nothing has changed."
        return f"Wrote {path}.{new_syntax_error(path, before, after)}"

    def edit_file(self, path: str, old: str, new: str, everywhere: bool = False) -> str:
        """Replace `old` with `new`. It must occur exactly once in the file, unless `everywhere` is true."""
        before = _read(self.harness, path)
        if not (text := SourceText.of(before)):
            raise Refused(f"{path} is binary.")
        if not old:
            raise Refused("`old` is empty. To add text, quote a line beside the place and repeat it in `new`.")
        if not (spans := text.find(old)):
            raise Refused(f"`old` does not occur in {path}. {near_miss(text.shown, old)}")
        lines = ", ".join(str(text.line_at(start)) for start, _ in spans[:20])
        if len(spans) > 1 and not everywhere:
            raise Refused(f"`old` occurs {len(spans)} times in {path}, at lines {lines}. Quote more around it.")
        self.harness.write(path, after := text.replaced(spans, new))
        return f"Edited {path} at line{'s' if len(spans) > 1 else ''} {lines}.{new_syntax_error(path, before, after)}"

    def delete_file(self, path: str) -> str:
        """Delete a file."""
        self.harness.write(path, None)
        return f"Deleted {path}."

    def move_file(self, path: str, to: str) -> str:
        """Move or rename a file or folder."""
        self.harness.move(path, to)
        return f"Moved {path} to {to}."


def top_level(paths: list[str], folder: str = ".") -> list[str]:
    """What lies directly in a folder: first its folders, each with the number of files below it."""
    start = 0 if folder == "." else len(folder) + 1
    counts = Counter(path[: path.find("/", start) + 1] or path for path in paths)
    folders = [
        f"{name} ({count} file{'s' if count > 1 else ''})" for name, count in counts.items() if name.endswith("/")
    ]
    return folders + [name for name in counts if not name.endswith("/")]


def _files(harness: Harness, folder: str = ".") -> list[str]:
    git = harness.workspace.git
    listed = git.paths("ls-files", "--cached", "--others", "--exclude-standard", "--", folder)
    return sorted(set(listed) - set(git.paths("ls-files", "--deleted", "--", folder)))


def _read(harness: Harness, path: str) -> bytes:
    if not (harness.workspace.root / harness.resolve(path)).exists():
        if submodule := harness.workspace.submodule_of(harness.resolve(path)):
            raise Refused(f"There is no file {path}. {submodule} is a submodule, which may not be checked out.")
        files = _files(harness)
        name = PurePosixPath(path).name
        near = [file for file in files if file.rpartition("/")[2] == name] or get_close_matches(path, files[:3000], 2)
        raise Refused(f"There is no file {path}." + (f" Did you mean {' or '.join(near[:3])}?" if near else ""))
    return harness.read(path)


def _grouped(rows: list[list[str]], limit: int) -> str:
    lines = []
    current = ""
    for path, number, text in rows[:limit]:
        if path != current:
            lines.append(path)
        lines.append(f"{number}: {text.rstrip()[:200]}")
        current = path
    if rest := Counter(row[0] for row in rows[limit:]):
        places = ", ".join(f"{path} ({count})" for path, count in rest.most_common(15))
        lines.append(f"[{rest.total()} more lines in {len(rest)} files: {places}. Narrow the search.]")
    return "\n".join(lines) or "Nothing matches."
