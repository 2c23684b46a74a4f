"""Splits a CI step into plain commands, and follows those that only start others: scripts, make, tox and nox."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath

from harness.environment.declared.ci import nox, tox
from harness.environment.declared.source_tree import SourceTree
from harness.environment.declared.variables import UNKNOWN, expanded

_WORD = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|\\.|[^\s;&|()"'\\])+"""
_TOKEN = re.compile(rf"(?<!\S)#[^\n]*|\d?>>?&?\s*\S+|&&|\|\|?|[;&()\n]|{_WORD}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_WRAPPERS = ("sudo", "time", "exec", "env", "cross-env", "xvfb-run", "then", "do", "else", "export")
_RUNNERS = ("uv", "poetry", "pipenv", "pdm")
_TAKES_VALUE = re.compile(
    r"-p|--(with\S*|extra|(only-|no-)?group|python|package|project|directory|env-file|resolution|from|spec)"
)
_IN_VENV = re.compile(r"^(\./)?\.?venv/bin/")
_OTHER_PURPOSE = re.compile(r"\b(lint|docs?|typing|mypy|style|flake8|pre-commit)\b")
_GIVEN = dict.fromkeys(["PWD", "GITHUB_WORKSPACE", "TRAVIS_BUILD_DIR", "CI_PROJECT_DIR"], ".") | {"PYTHONPATH": ""}
_SUBSTITUTION = re.compile(r"\$\([^)]*\)|`.*`")
_MAX_DEPTH = 4


@dataclass(frozen=True)
class ScriptCommand:
    words: tuple[str, ...]
    folder: str
    env: dict[str, str]  # the variables that its step has set so far, and those set for this command
    inner: tuple["ScriptCommand", ...] = ()  # what the script, make target or tox environment would run

    @property
    def text(self) -> str:
        """The command, quoted for a shell. A glob such as `tests/*.py` is left unquoted, so that it still expands."""
        return " ".join(word if re.fullmatch(r"[\w./*-]+|<", word) else shlex.quote(word) for word in self.words)

    def innermost(self) -> Iterator["ScriptCommand"]:
        if not self.inner:
            yield self
        for each in self.inner:
            yield from each.innermost()


def commands(tree: SourceTree, script: str, folder: str, env: dict[str, str], depth: int = 0) -> list[ScriptCommand]:
    """The script's commands, in order.

    Both branches of an `if` are included, but variables that they set are ignored. What follows a pipe or `||` is left
    out. What the script exports is added to `env`.
    """
    found = []
    local: dict[str, str] = {}  # the shell's own variables, which commands are not given
    conditions = 0  # how many `if` blocks are open
    outer: list[str] = []  # the folders to return to when subshells end
    for written in _split(script):
        if written in (["("], [")"]):
            if written == ["("]:
                outer.append(folder)
            elif outer:
                folder = outer.pop()
            continue
        conditions += written[:2].count("if") - written[:1].count("fi")
        words = _expand(written, _GIVEN | env | local)
        if words[:2] == ["sudo", "-u"]:
            words = words[3:]
        own = {}
        while words and (words[0] in _WRAPPERS or _ASSIGNMENT.fullmatch(words[0])):
            if assignment := _ASSIGNMENT.fullmatch(words.pop(0)):
                own[assignment[1]] = assignment[2]
        words[:1] = [_IN_VENV.sub("", program.lstrip(UNKNOWN)) for program in words[:1]]
        if words[:1] == ["uvx"] or words[:2] == ["pipx", "run"]:
            words = _own_options(words[1:] if words[0] == "uvx" else words[2:])[1]
        if not words:
            (env if "export" in written else local).update({} if conditions > 0 else own)
        elif words[0] == "cd":
            folder = folder if UNKNOWN in words[-1] else posixpath.normpath(posixpath.join(folder, words[-1]))
        elif words[0] in _RUNNERS and words[1:2] == ["run"]:
            options, rest = _own_options(words[2:])
            place = posixpath.normpath(posixpath.join(folder, dict(pairwise(options)).get("--directory", ".")))
            found.append(ScriptCommand((words[0], "sync", *options), folder, env | own))
            found += [_followed(tree, ScriptCommand(tuple(rest), place, env | own), depth)] if rest else []
        else:
            found.append(_followed(tree, ScriptCommand(tuple(words), folder, env | own), depth))
    return found


def _split(script: str) -> Iterator[list[str]]:
    words: list[str] = []
    taken = True
    for token in [*_TOKEN.findall(script.replace("\\\n", " ")), "\n"]:
        if token in ("&&", "||", "|", ";", "&", "(", ")", "\n"):
            if words and taken:
                yield words
            if token in ("(", ")"):
                yield [token]
            words = []
            taken = token not in ("|", "||")
        elif re.match(r"""\d?>>?\s*"?\$\{?GITHUB_ENV""", token) and words[:1] == ["echo"]:
            words = ["export", *words[1:]]
        elif not re.match(r"#|\d?>", token):
            words.append(token)


def _expand(written: list[str], known: dict[str, str]) -> list[str]:
    """The words with variables expanded and quotes removed. As in a shell, an unset variable leaves no word."""
    words = []
    for word in written:
        word = re.sub(r"\$\{?[@*\d][^}\s\"]*\}?", "", word)
        word = word if word.startswith("'") else expanded(_SUBSTITUTION.sub(_output_of, word), known)
        try:
            words += [each for each in shlex.split(word) if each.strip(UNKNOWN)]
        except ValueError:
            words.append(word)
    return words


def _output_of(substitution: re.Match[str]) -> str:
    """A stand-in for the output of `$(...)`, which is never run. A randomly generated key gets a fixed value."""
    if substitution[0].strip("$()` ") == "pwd":
        return "."
    return "test" * 16 if re.search(r"openssl rand|uuidgen|urandom", substitution[0]) else UNKNOWN


def _own_options(words: list[str]) -> tuple[list[str], list[str]]:
    """Split the words after `uv run`, or a like runner, into the runner's own options and the command to run."""
    count = 0
    while count < len(words) and words[count].startswith("-") and words[count] != "-m":
        count += 2 if _TAKES_VALUE.fullmatch(words[count]) else 1
    rest = words[count:]
    if rest and (rest[0] == "-m" or rest[0].endswith(".py")):
        rest = ["python", *rest]
    return words[:count], rest


def _followed(tree: SourceTree, command: ScriptCommand, depth: int) -> ScriptCommand:
    script = _script_of(tree, command) if depth < _MAX_DEPTH else ""
    return replace(command, inner=tuple(commands(tree, script, command.folder, dict(command.env), depth + 1)))


def _script_of(tree: SourceTree, command: ScriptCommand) -> str:
    folder = PurePosixPath(command.folder)
    program, *arguments = command.words
    plain = [word for word in arguments if not word.startswith("-") and "=" not in word]
    if program == "make":
        return _make_recipe(tree.text(folder / "Makefile"), plain, _MAX_DEPTH)
    for name, runner in (("tox", tox), ("nox", nox)):
        if name in command.words[:3] and "install" not in command.words and program not in ("echo", "pip"):
            return "" if _OTHER_PURPOSE.search(" ".join(arguments)) else str(runner.as_script(tree, folder))
    if program in ("bash", "sh") and "-c" in arguments:
        return arguments[-1]
    path = plain[0] if program in ("bash", "sh", "source", ".") and plain else program
    text = tree.text(posixpath.normpath(folder / path)) if path != program or "/" in path else ""
    return text if path.endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", text) else ""


def _make_recipe(makefile: str, targets: list[str], depth: int) -> str:
    """The lines that these targets would run, those of their prerequisites first."""
    values = dict(re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", makefile, re.M)) | {"MAKE": "make"}
    lines = []
    for target in targets if depth else []:
        if rule := re.search(rf"^{re.escape(target)} *:(?!=)([^#\n]*).*\n((?:\t.*\n?|#.*\n|\n)*)", makefile, re.M):
            lines += [_make_recipe(makefile, rule[1].split(), depth - 1), re.sub(r"^\t[@-]*", "", rule[2], flags=re.M)]
    script = "\n".join(lines)
    for _ in range(_MAX_DEPTH):
        script = re.sub(r"(?<!\$)\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), script)
    return script.replace("$$", "$")
