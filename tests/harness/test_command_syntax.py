"""Properties of the reader of shell commands."""

import shlex
import subprocess

from hypothesis import assume, given
from hypothesis import strategies as st

from harness.policy.commands.calls import CommandLine
from harness.policy.commands.rules import catching
from harness.policy.commands.syntax import OpaqueCommand, parse

WORDS = st.lists(st.text("ab \n'\"\\$`;|&<>(){}*#~=-é", max_size=6), max_size=4)
WRAPPERS = [
    "true && {}".format,
    "echo a | {}".format,
    "echo ==\n{}".format,
    "echo $( {} )".format,
    "if true; then {}; fi".format,
    "( {} ) > /dev/null".format,
    lambda inner: f"sh -c {shlex.quote(inner)}",
    lambda inner: f"env A=1 /bin/bash -ec {shlex.quote(inner)}",
    lambda inner: f"xargs -n 1 sh -c {shlex.quote(inner)}",
]
PIECES = [
    "a",
    " ",
    "\n",
    "\\",
    "'",
    '"',
    "$(",
    "${",
    "`",
    ")",
    "}",
    "(",
    "<<",
    "<<<",
    ">",
    "|",
    "&",
    ";",
    "sh -c ",
    "env ",
]


@given(WORDS, st.sampled_from([shlex.quote, lambda word: '"' + "".join("\\" * (c in '"\\$`') + c for c in word) + '"']))
def test_quoted_words_are_read_as_bash_reads_them(words, quote):
    assume("==" not in map(quote, words))  # The grammar misreads it unquoted, so it is refused.
    command = " ".join(["printf", "'%s\\0'", "first", *map(quote, words)])
    [simple] = parse(command).commands
    assert simple.words[2:] == subprocess.check_output(["bash", "-c", command], text=True).split("\0")[:-1]


@given(st.lists(st.sampled_from(WRAPPERS), max_size=3), st.sampled_from(["-rf", "-fr", "-r -f", "-f -v -r"]))
def test_a_rule_sees_a_command_through_any_wrapping_and_never_in_a_quoted_argument(wrappers, flags):
    def caught(command):
        for wrap in wrappers:
            command = wrap(command)
        return any(catching(["rm -rf"], call) for call in CommandLine(command).walk())

    assert caught(f"rm {flags} build")
    assert not caught(f"echo 'rm {flags} build'")


def test_a_plain_dollar_may_end_a_substitution():
    assert ["grep", "py$"] in [each.words for each in parse("ruff check $(git ls-files | grep py$); true").commands]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused_with_a_reason(text):
    try:
        assert all(call.words for call in CommandLine(text).walk())
    except OpaqueCommand as refusal:
        assert str(refusal)
