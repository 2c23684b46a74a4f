"""Commands that need no allow rule: simple shell builtins, and programs that only read and filter text."""

import re

from harness.policy.commands.calls import ProgramCall

_BUILTINS = {
    *(":", "[", "break", "cd", "continue", "echo", "exit", "export", "false", "popd", "printf", "pushd", "pwd"),
    *("read", "return", "set", "shift", "shopt", "sleep", "test", "true", "type", "unset", "wait", "which"),
    *("}", "done", "fi", "for"),  # after `time`, the grammar takes keywords for programs
}
_FILTERS = {
    *("basename", "cat", "cmp", "column", "comm", "cut", "date", "diff", "dirname", "du", "egrep", "expand", "fgrep"),
    *("file", "fold", "grep", "head", "hexdump", "jq", "ls", "md5sum", "nl", "od", "paste", "readlink", "realpath"),
    *("rev", "seq", "sha1sum", "sha256sum", "stat", "strings", "tac", "tail", "tr", "uniq", "wc"),
}
# These are harmless unless an argument matches the pattern, which finds ways to write a file or start a program.
_FILTERS_UNLESS = {
    "awk": r"-[fi]|--(file|include|exec)|.*(\bsystem\s*\(|\|&?\s*getline|\bprintf?\b[^;{}]*(>|\|)\s*[\"\w])",
    "find": r"-(delete|fls|fprint)",
    "rg": r"--(pre|hostname-bin)\b(?!-)",
    "sed": r"-[a-zA-Z]*[if]|--(in|file)|(.*([;{\n]|\d|[/|#$][gpiI]*)\s*)?([wW]\s+\S+\s*$|e(\s|;|$))",
    "sort": r"-[a-zA-Z]*o|--(o|compress)",
    "tree": r"-[a-zA-Z]*o",
}


def is_harmless(call: ProgramCall) -> bool:
    folder, _, name = call.words[0].rpartition("/")
    if folder not in ("", "/bin", "/usr/bin"):
        return False
    if name in (".", "source"):
        return len(call.words) == 2 and call.words[1].endswith("bin/activate")
    if name in _FILTERS_UNLESS:
        return not any(re.match(_FILTERS_UNLESS[name], word[:2000], re.S) for word in call.words[1:])
    return name in _BUILTINS or name in _FILTERS
