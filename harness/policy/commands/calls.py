"""Finds the programs that a command starts, looking through wrappers such as `env`, `xargs` and `sh -c`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from harness.policy.commands.syntax import UNKNOWN, OpaqueCommand, Simple, parse

MAX_DEPTH = 16
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")


class Needs(Enum):
    """What the policy must allow for a call to be allowed: the program, what it starts, both or either."""

    BOTH = auto()  # the program, and whatever it starts
    INNER = auto()  # only what it starts
    EITHER = auto()


@dataclass(frozen=True)
class _Carrier:
    valued: str = ""  # its options that take the next word
    operands: int = 0  # how many operands stand before the program that it starts
    needs: Needs = Needs.INNER


_RUNNER = _Carrier("-p --package --python --with --extra --group --project --directory --from", needs=Needs.EITHER)
_CARRIERS = {
    # After `time`, the grammar takes keywords for programs.
    **dict.fromkeys(("{", "!", "do", "then", "else", "elif", "if", "while", "until", "coproc"), _Carrier()),
    **dict.fromkeys(("builtin", "busybox", "command", "nohup", "setsid"), _Carrier()),
    "env": _Carrier("-u --unset -C --chdir -a --argv0"),
    "exec": _Carrier("-a"),
    "flock": _Carrier("-w --wait --timeout -E --conflict-exit-code", operands=1),
    "ionice": _Carrier("-c --class -n --classdata"),
    "nice": _Carrier("-n --adjustment"),
    "stdbuf": _Carrier("-i --input -o --output -e --error"),
    "taskset": _Carrier(operands=1),
    "time": _Carrier("-f --format -o --output"),
    "timeout": _Carrier("-k --kill-after -s --signal", operands=1),
    "watch": _Carrier("-n --interval"),
    "xargs": _Carrier("-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars"),
    **dict.fromkeys(("sudo", "doas"), _Carrier("-u --user -g --group -D --chdir -p --prompt -C", needs=Needs.BOTH)),
    **dict.fromkeys(("npx", "bunx", "uvx", "npm exec", "pnpm exec", "yarn exec", "bundle exec"), _RUNNER),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "pipx run"), _RUNNER),
}


@dataclass
class ProgramCall:
    words: list[str]
    inner: list["ProgramCall"] = field(default_factory=list)
    needs: Needs = Needs.BOTH

    @property
    def program(self) -> str:
        return program_of(self.words[0])

    def walk(self) -> Iterator["ProgramCall"]:
        yield self
        for call in self.inner:
            yield from call.walk()

    def __str__(self) -> str:
        text = " ".join(self.words).replace(UNKNOWN, "...")
        return text if len(text) <= 80 else text[:77] + "..."


def program_of(word: str) -> str:
    """The program's name with no folder, and with no version for Python or pip: `/usr/bin/python3.12` is `python`."""
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", word.rpartition("/")[2])


class CommandLine:
    """A parsed shell command. Raises OpaqueCommand if the programs that it would start cannot be worked out."""

    def __init__(self, command: str) -> None:
        self.targets: list[str] = []  # the files that it redirects output to
        self.calls = self._script(command, 0)

    def walk(self) -> Iterator[ProgramCall]:
        return (each for call in self.calls for each in call.walk())

    def _script(self, text: str, depth: int) -> list[ProgramCall]:
        script = parse(text.replace(UNKNOWN, "${_}"))
        self.targets += script.targets
        return [self._call(simple, depth + 1) for simple in script.commands]

    def _call(self, simple: Simple, depth: int) -> ProgramCall:
        call = ProgramCall(simple.words)
        program = call.program
        arguments = simple.words[1:]
        if depth > MAX_DEPTH:
            raise OpaqueCommand(f"it nests programs deeper than the limit of {MAX_DEPTH}")
        if re.search(rf"[{UNKNOWN}*?'\"]|\[.+\]|\{{.", program):
            raise OpaqueCommand(f"the program in `{call}` is not known until it runs. Name it in plain words")
        if program in SHELLS:
            if (script := _shell_script(arguments, simple.input)) is not None:
                call.inner = self._script(script, depth)
                call.needs = Needs.INNER
        elif program in ("eval", "trap"):
            words = [word for word in arguments if word not in ("-", "--", "-p", "-l")]
            call.inner = self._script(" ".join(words if program == "eval" else words[:1]), depth)
            call.needs = Needs.INNER
        else:
            call.needs, started = _started(program, arguments)
            call.inner = [self._call(Simple(words, simple.input), depth + 1) for words in started if words]
        return call


def _shell_script(arguments: list[str], input: str | None) -> str | None:
    """The script that a shell with these arguments would run, or None if it would run a file."""
    options, operands = _split(arguments, ["-o", "+o", "-O", "+O", "--rcfile", "--init-file"], signs="-+")
    letters = "".join(option for option in options if re.fullmatch(r"-[A-Za-z]+", option))
    if "c" in letters and operands:
        return operands[0]
    if {"--version", "--help"} & set(options):
        return ""
    if operands and "s" not in letters and not operands[0].startswith(("/dev/", "/proc/", UNKNOWN)):
        return None
    if input is None:
        raise OpaqueCommand("a shell would run whatever it is sent. Run the commands themselves")
    return input


def _started(program: str, arguments: list[str]) -> tuple[Needs, list[list[str]]]:
    """What must be allowed for this call, and the words of each command that it starts."""
    if program == "find":
        clauses = re.findall(r"(?s)\x01-(?:exec|ok)(?:dir)?\x01(.*?)\x01[;+](?=\x01|$)", "\x01".join(["", *arguments]))
        return Needs.BOTH, [clause.replace("{}", UNKNOWN).split("\x01") for clause in clauses]
    if program == "python":
        options, operands = _split(arguments, ["-W", "-X"])
        module = [option[2:] for option in options if option.startswith("-m")]
        return (
            (Needs.EITHER, [[*filter(None, module), *operands]]) if module and "-c" not in options else (Needs.BOTH, [])
        )
    if carrier := _CARRIERS.get(" ".join([program, *arguments[:1]])):
        arguments = arguments[1:]
    elif not (carrier := _CARRIERS.get(program)):
        return Needs.BOTH, []
    options, words = _split(arguments, carrier.valued.split())
    words = words[carrier.operands :]
    if program == "command" and {"-v", "-V"} & set(options):
        words = []
    elif program == "env" and any(re.match(r"-[iv]*S|--split-string", option) for option in options):
        raise OpaqueCommand("`env -S` builds its command from a string. Give the words themselves")
    elif program in ("env", "sudo", "time"):
        words = words[next((n for n, word in enumerate(words) if not re.match(r"\w+=", word)), len(words)) :]
    elif program == "xargs" and words:
        mark = re.search(r"(?:^| )(?:-[0rt]*[Ii] ?|--replace=?)((?!-)\S*)", " ".join(options))
        words = [word.replace(mark[1] or "{}", UNKNOWN) for word in words] if mark else [*words, UNKNOWN]
    elif program == "watch" and words:
        words = ["sh", "-c", " ".join(words)]
    elif program == "flock" and words[:1] in (["-c"], ["--command"]):
        words = ["sh", "-c", *words[1:]]
    elif program in ("npx", "npm") and {"-c", "--call"} & set(options):
        words = ["sh", "-c", *words]
    if carrier.needs is Needs.EITHER and words and words[0].startswith(UNKNOWN):
        raise OpaqueCommand(f"what `{program}` would start is not known until it runs. Name it in plain words")
    return carrier.needs, [words]


def _split(arguments: list[str], valued: list[str], signs: str = "-") -> tuple[list[str], list[str]]:
    """The leading options with their values, and the rest."""
    index = 0
    while index < len(arguments) and (word := arguments[index]).startswith(tuple(signs)):
        index += 1
        if word == "--":
            break
        if word in valued or _ends_in_valued(word, valued):
            index += 1
    return arguments[:index], arguments[index:]


def _ends_in_valued(cluster: str, valued: list[str]) -> bool:
    """Whether a cluster of short options takes the next word as a value, as `-euo` does and `-n1` does not."""
    taking = [cluster[0] + letter in valued for letter in cluster[1:]]
    return not cluster.startswith("--") and taking[-1:] == [True] and sum(taking) == 1
