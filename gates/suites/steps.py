"""A test command as a list of steps, each of which is run and judged by itself."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""")
_KEEPS_STATE = re.compile(r"(^|&&)\s*(cd|pushd|export|source|set|unset|\.)\s|(^|&&)\s*\w+=\S*\s*(&&|$)")
_LEADING_CD = re.compile(r"""\s*cd +["']?([\w./@-]+)["']? *&&""")
_CHECKER = re.compile(
    r"(\w+=\S* +)*(\w+ (exec|run) +|npx +|bunx +|yarn +|pnpm +|python3? -m +)?"
    r"(eslint|prettier|xo|standard|semistandard|biome|oxlint|jshint|stylelint|tslint|knip|publint|attw|size-limit"
    r"|flow|tsd|tstyche|(vue-)?tsc\b.* --noEmit|next lint|ruff|flake8|pylint|black|isort"
    r"|mypy|pyright|coverage (report|html|xml|json|combine)|(nyc|c8) (report|check-coverage))\b"
)
_NEEDS_THE_INTERNET = re.compile(
    r"(npx +|python3? -m +|uv +)?((npm|yarn|pnpm|bun|pip3?) +(install|i|ci|add|audit)|codecov|coveralls)(?=\s|$)"
)


@dataclass(frozen=True)
class Step:
    command: str  # a shell command line
    folder: str
    name: str = ""  # how it is shown, if not by its command
    script: str = ""  # the script's text, if the command is a package manager's `run`
    plain: str = ""  # a shorter command that does the same

    def __str__(self) -> str:
        return self.name or f"`{self.command}`"

    @property
    def typed(self) -> str:
        """The command as a person would type it."""
        return self.plain or self.command

    @property
    def text(self) -> str:
        return self.script or self.command

    @property
    def only_checks(self) -> bool:
        """Whether it is a linter, formatter, type checker or coverage report, which no test depends on."""
        return is_simple(self.text) and bool(_CHECKER.match(self.text))

    @property
    def needs_the_internet(self) -> bool:
        """Whether all that it does is to install packages or upload a report."""
        return bool(_NEEDS_THE_INTERNET.match(self.text)) and is_simple(self.text)


def step_in(folder: str, command: str) -> Step:
    """The step for a command. A leading `cd` becomes the step's folder, so that it gets that folder's environment."""
    entered = _LEADING_CD.match(command)
    if not entered or entered[1].startswith("/"):
        return Step(command.strip(), folder)
    return Step(command[entered.end() :].strip(), posixpath.normpath(posixpath.join(folder, entered[1])))


def is_simple(command: str) -> bool:
    """Whether it is one program with its arguments."""
    return not re.search(r"[&|;\n(`]", _unquoted(command.strip()))


def chained(command: str) -> list[str]:
    """The parts of `a && b`. A command whose parts share a shell's state, or are joined otherwise, stays whole."""
    plain = _unquoted(command)
    if _KEEPS_STATE.search(plain) or not is_simple(plain.replace("&&", " ")):
        return [command.strip()]
    cuts = [-2, *(match.start() for match in re.finditer("&&", plain)), len(command)]
    return [command[start + 2 : end].strip() for start, end in pairwise(cuts)]


def _unquoted(command: str) -> str:
    """The command with each quoted character replaced by `_`, so that offsets stay the same."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), command)
