"""Tools for the files and commands of a workspace."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.actions import Harness
from harness.git.command import GitError
from harness.validator import Refused

_LINES_AT_ONCE = 400


@dataclass(frozen=True)
class Reading:
    harness: Harness

    def tools(self) -> list[Callable[..., str]]:
        return [self.read_file, self.list_files, self.search]

    def read_file(self, path: str, start: int = 1, end: int = 0) -> str:
        """Read a file, or its lines from start to end."""
        data = self.harness.read(path)
        if b"\0" in data[:8000]:
            return f"{path} is binary ({len(data):,} bytes)."
        lines = data.splitlines(keepends=True)
        first = max(start, 1)
        last = min(end or first + _LINES_AT_ONCE - 1, len(lines))
        text = b"".join(lines[first - 1 : last]).decode(errors="replace") or "(empty)"
        return text if (first, last) == (1, len(lines)) else f"[lines {first}-{last} of {len(lines)}]\n{text}"

    def list_files(self, folder: str = ".") -> str:
        """List the files under a folder."""
        git = self.harness.workspace.git
        paths = git.paths("ls-files", "--cached", "--others", "--exclude-standard", "--", self.harness.resolve(folder))
        return "\n".join(sorted(paths)) or f"There are no files under {folder}."

    def search(self, pattern: str, folder: str = ".") -> str:
        """Find lines that match an extended regular expression."""
        options = ["-n", "-I", "-E", "--untracked", "-e", pattern.replace("\0", "")]
        try:
            return self.harness.workspace.git("grep", *options, "--", self.harness.resolve(folder))
        except GitError as error:
            return str(error).partition("fatal: ")[2] or "Nothing matches."


@dataclass(frozen=True)
class Writing:
    harness: Harness
    timeout: Callable[[], float]

    def tools(self) -> list[Callable[..., str]]:
        return [self.write_file, self.edit_file, self.delete_file, self.run]

    def write_file(self, path: str, content: str) -> str:
        """Create a file, or replace all of it."""
        self.harness.write(path, content.encode(errors="replace"))
        return f"Wrote {path}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`."""
        data, wanted = self.harness.read(path), old.encode(errors="replace")
        if not old or (count := data.count(wanted)) != 1:
            raise Refused(f"`old` occurs {count if old else 0} times in {path}. Quote text that occurs exactly once.")
        self.harness.write(path, data.replace(wanted, new.encode(errors="replace")))
        return f"Edited {path}."

    def delete_file(self, path: str) -> str:
        """Delete a file."""
        self.harness.write(path, None)
        return f"Deleted {path}."

    def run(self, command: str) -> str:
        """Run a shell command in the repository's root, with no network and no input."""
        ran = self.harness.run(command, self.timeout())
        return "\n".join(
            [ran.result.output.rstrip(), f"[{ran.result.ending}]", *(f"Undone: {why}" for why in ran.undone)]
        )
