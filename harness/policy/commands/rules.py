"""A command rule is a program, with any flags and operands: `curl`, `rm -rf`, `git push --force`."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Self

from harness.policy.commands.calls import ProgramCall, program_of

_SYNONYMS = {
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "cp": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "chmod": {"--recursive": "-R"},
    "chown": {"--recursive": "-R"},
    "git": {"--force": "-f"},
    "npm": {"--global": "-g", "i": "install", "add": "install"},
    "sed": {"--in-place": "-i"},
}
_WORD_FLAGS = ("find", "go", "java", "terraform")  # for them `-delete` is one flag, not six
_GLOBAL_OPTIONS = {"git": ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")}  # that take a value


@dataclass(frozen=True)
class _Shape:
    """A command or rule in a form for matching, in which the order of flags does not matter."""

    program: str
    flags: frozenset[str]
    operands: tuple[str, ...]
    doubtful: int  # how many leading operands may be only the values of options

    @classmethod
    def of(cls, words: list[str]) -> Self:
        program = program_of(words[0])
        flags = set()
        doubtful = 0
        ended = False
        operands: list[str] = []
        synonyms = _SYNONYMS.get(program, {})
        known = _GLOBAL_OPTIONS.get(program, ())
        for before, word in zip(["", *words[1:]], words[1:], strict=False):
            if before in known and not operands:
                continue
            if word == "--" and not ended:
                ended = True
            elif not ended and re.match(r"--?\w[\w.-]*(=|$)", word):
                flags.update(_flags(program, word.partition("=")[0], synonyms))
            else:
                doubtful += not known and doubtful == len(operands) and before.startswith("-") and "=" not in before
                operands.append(_tidy(word) if operands else synonyms.get(word) or _tidy(word))
        return cls(program, frozenset(flags), tuple(operands), doubtful)


def _flags(program: str, word: str, synonyms: dict[str, str]) -> list[str]:
    if word.startswith("--"):  # GNU programs take any beginning of a long flag
        return [next((short for long, short in synonyms.items() if long.startswith(word)), word)]
    return [word] if program in _WORD_FLAGS else [synonyms.get(f"-{letter}", f"-{letter}") for letter in word[1:]]


def _tidy(operand: str) -> str:
    return posixpath.normpath(re.sub("/+", "/", operand)) if operand else operand


@lru_cache(maxsize=1024)
def _rule(text: str) -> _Shape:
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        words = []
    if not words or any(word and set(word) <= set(lexer.punctuation_chars) for word in words):
        raise ValueError(f"{text!r} is no command rule. Write one program with any flags and operands, as in 'rm -rf'")
    return _Shape.of(words)


def valid_rule(text: str) -> str:
    _rule(text)
    return text


def allowing(rules: list[str], call: ProgramCall) -> str | None:
    """The first rule whose flags the call has, and with whose operands it begins."""
    shape = _Shape.of(call.words)
    return next((text for text in rules if _fits(rule := _rule(text), shape) and _begins(shape.operands, rule)), None)


def catching(rules: list[str], call: ProgramCall) -> str | None:
    """The first deny or human gate rule that matches the call.

    It matches more loosely than `allowing`: other operands may stand between the rule's. Only a subcommand must come
    first, after any options.
    """
    shape = _Shape.of(call.words)
    return next((text for text in rules if _fits(rule := _rule(text), shape) and _holds(shape, rule)), None)


def _fits(rule: _Shape, call: _Shape) -> bool:
    return fnmatchcase(call.program, rule.program) and rule.flags <= call.flags


def _begins(operands: tuple[str, ...], rule: _Shape) -> bool:
    wanted = rule.operands[:-1] if rule.operands[-1:] == ("*",) else rule.operands
    return len(operands) >= len(wanted) and all(map(fnmatchcase, operands, wanted))


def _holds(call: _Shape, rule: _Shape) -> bool:
    wanted = rule.operands[:-1] if rule.operands[-1:] == ("*",) else rule.operands
    if wanted and re.fullmatch(r"[A-Za-z][\w-]*", wanted[0]) and wanted[0] not in call.operands[: call.doubtful + 1]:
        return False
    rest = iter(call.operands)
    return all(any(fnmatchcase(operand, pattern) for operand in rest) for pattern in wanted)
