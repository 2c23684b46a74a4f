"""The telling part of a long text: a requirement's title, and a failed test's assertion."""

import re
from collections.abc import Iterator

from controller.views.text.formatting import one_line

_SHORTEST_TITLE = 32  # characters; one that is shorter goes on with the next sentence
_LONGEST_TITLE = 120
_READ = 5000  # characters of a requirement
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_LINE_MARKUP = re.compile(r"^(#+ |> |[-*] (\[[ x]\] )?)|^(```.*|[-=*_]{3,})$")
_SENTENCE_END = re.compile(r"(?<=\w{3}[.!?]) +(?=[A-Z])")
# The headings of an issue's template, alone on their line or before a colon.
_LABEL = re.compile(
    r"[*_]*(summary|description|overview|background|context|motivation|problem( statement)?|issue|title|task|goal"
    r"|bug( report| description)?|feature( request)?|requirements?|details|user story|tl;dr|what|why"
    r"|describe the \w+|what happened|steps to reproduce|(expected|actual|current) (behaviou?r|result))"
    r"[*_]*(\??[*_]*$|:[*_]* *)",
    re.I,
)

# How test runners mark what went wrong. The first pattern that matches any line is used.
_ASSERTIONS = [
    re.compile(pattern)
    for pattern in (
        r"^E {3,}(\S.*)",  # pytest
        r"^(?:FAILED|ERROR) (\S+ - .*)",  # its summary, where the trace was cut off or left out
        r"^\s*(Assertion\w*Error\b.*|(?:Expected|Received|expected|actual)\b[^:]{0,20}:.*|-?\d+ !== -?\d+)",
        r"^\s*(\w+_test\.go:\d+: .*|assertion .*failed.*|(?:left|right): .*)",  # Go and Rust
        r"^\s*([\w.]*(?:Error|Exception)\b.*: .*)",
    )
]
_ASSERTION_LINES = 4
_BANNER = re.compile(r"[=_-]{3,}|[.FEsx]+ +\[ *\d+%\]|(platform|rootdir|plugins|collected|configfile)\b")


def title_of(requirement: str) -> str:
    """A requirement's first sentences, as many as it takes to say something, without a template's headings."""
    return _title(list(_sentences(requirement)) or [requirement])


def first_sentence(text: str) -> str:
    """The text's first sentence, whole, and without a template's headings."""
    return next(_sentences(text), text.strip())


def titles_apart(requirements: list[str]) -> list[str]:
    """Titles for requirements that begin alike. Each goes on with the first sentence that few of the others have."""
    sentences = [list(_sentences(each)) or [each] for each in requirements]
    others = [set(each) for each in sentences]
    titles = []
    for own in sentences:
        title = _title(own)
        rarest = min(own, key=lambda sentence: sum(sentence in each for each in others))
        if rarest != own[0] and one_line(rarest) not in title:
            title = one_line(f"{one_line(own[0], _SHORTEST_TITLE)} {rarest}", _LONGEST_TITLE)
        titles.append(title)
    return titles


def _title(sentences: list[str]) -> str:
    title = sentences[0]
    for sentence in sentences[1:]:
        if len(title) >= _SHORTEST_TITLE:
            break
        title += f" {sentence}" if title.endswith((".", "!", "?", ":", ",")) else f". {sentence}"
    return one_line(title, _LONGEST_TITLE)


def _sentences(requirement: str) -> Iterator[str]:
    for written in _COMMENT.sub("", requirement[:_READ]).splitlines():
        line = _LINE_MARKUP.sub("", written.strip())
        if label := _LABEL.match(line):
            line = line[label.end() :]
        yield from filter(None, _SENTENCE_END.split(line.strip()))


def assertion_first(message: str) -> str:
    """A failure's first line, then the assertion in its output, and after a blank line all of that output."""
    heading, _, output = message.partition("\n")
    lines = output.splitlines()
    for pattern in _ASSERTIONS:
        found = list(dict.fromkeys(match[1].strip() for line in lines if (match := pattern.match(line))))
        if not found:
            continue
        if lines[0].strip() == found[0]:
            break
        return "\n".join([heading, *found[:_ASSERTION_LINES], "", output])
    return message


def telling_line(message: str) -> str:
    """The line that best explains a failure: its assertion, else the last one that is no runner's banner."""
    lines = [line.strip() for line in message.splitlines()[1:]]
    for pattern in _ASSERTIONS:
        if found := next(filter(None, map(pattern.match, message.splitlines()[1:])), None):
            return found[1].strip()
    return next((line for line in reversed(lines) if line and not _BANNER.match(line)), "")
