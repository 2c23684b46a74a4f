"""Commit messages in the repository's own style. They mention nobody, and close no issue."""

import re
import textwrap
from collections.abc import Callable

from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, Run
from blackboard.model.steering import PendingMerge
from controller.views.text.excerpts import first_sentence
from controller.views.text.formatting import inert, some
from gates.checks.proof.prose import is_prose
from gates.checks.secrets.masking import masked
from gates.core.projects import is_test
from knowledge_sources.prompting import cut

_WIDTH = 72
_LONGEST_BODY = 2000
_CONVENTIONAL = re.compile(r"(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: ")
_CLAUSE_END = re.compile(r"[,;:] | \(| - | (?:so|because|which|and|but|when|with|by) ")
_SETS_THE_SCENE = re.compile(r"(?i)(in|on|for|when|if|the|currently)\b")
_CLOSING = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?\s+(?=\S*(?:[#!]|GH-|/issues/|/pulls?/)\d)"
)
_MENTION = re.compile(r"(?<![\w`])@(?=\w)")


def commit_message(run: Run, task: Requirement, attempt: Attempt) -> str:
    """The author's own message, or else one made of what it was asked. Its summary may tell only of its last fix."""
    if attempt.commit_message:
        subject, _, body = attempt.commit_message.strip().partition("\n")
    else:
        heard = run.instructions[: attempt.heard]
        asked = heard[-1].text if task.landed and heard else task.description
        subject = first_sentence(asked)
        body = "" if subject == asked.strip() else asked
    short = _fitting_subject(subject, run, task, attempt)
    words = " ".join(_CONVENTIONAL.sub("", subject, count=1).rstrip(".").lower().split())
    if words not in short.lower() and subject not in body:  # Nothing is cut in silence.
        body = f"{subject}\n\n{body.strip()}"
    return harmless(f"{short}\n\n{_wrapped(cut(body.strip(), _LONGEST_BODY))}".strip())


def merge_message(run: Run, merging: PendingMerge, attempt: Attempt) -> str:
    lines = [f"Merge {merging.source} into {run.branch}"]
    if merging.conflicts:
        lines.append(_wrapped(f"Resolve the conflicts in {some(merging.conflicts)}."))
    elif attempt.commit != merging.commit:
        lines.append("The merge had no conflict, but failed its checks. This commit also fixes that.")
    return harmless("\n\n".join(lines))


def harmless(text: str) -> str:
    """Plain text with no secret, and nothing that a forge would take for a mention or for an order to close."""
    return _MENTION.sub("", _CLOSING.sub("see ", masked(inert(text))))


def _fitting_subject(subject: str, run: Run, task: Requirement, attempt: Attempt) -> str:
    """All of it if it fits, else its longest start that is a whole clause, else the names of the changed files."""
    subject = " ".join(subject.split())
    clauses = [subject[: end.start()] for end in _CLAUSE_END.finditer(subject)]
    if _SETS_THE_SCENE.match(subject):  # Its start says where, and not what.
        clauses = []
    whole = [each for each in reversed(clauses) if len(each.split()) >= 3 and each.count("`") % 2 == 0]
    files = [path for path in attempt.changed if not is_test(path)] or attempt.changed
    candidates = [subject, *whole, f"Update {some(files, 3)}", f"Update {some(files, 1)}", f"Complete task {task.id}"]
    styled = [_styled(each, run.commit_subjects, _kind_of(task, attempt)) for each in candidates if each]
    return next((each for each in styled if len(each) <= _WIDTH), styled[-1])


def _styled(subject: str, earlier: list[str], kind: str) -> str:
    """With the prefix, the first letter and the ending that most earlier subjects have."""

    def most(holds: Callable[[str], object]) -> bool:
        return 2 * sum(bool(holds(each)) for each in earlier) > len(earlier)

    own = _CONVENTIONAL.match(subject)
    prefix = ""
    if most(_CONVENTIONAL.match):
        prefix = own[0] if own else f"{kind}: "
    words = subject[own.end() if own else 0 :].rstrip(".")
    if re.match(r"[A-Za-z][a-z]* ", words):  # A name such as HTTP or parse_date keeps its case.
        is_lower = most(lambda each: _CONVENTIONAL.sub("", each, count=1)[:1].islower())
        words = (words[0].lower() if is_lower else words[0].upper()) + words[1:]
    return prefix + words + ("." if most(lambda each: each.endswith(".")) else "")


def _kind_of(task: Requirement, attempt: Attempt) -> str:
    """Its type as a conventional commit."""
    if all(map(is_prose, attempt.changed)):
        return "docs"
    if all(map(is_test, attempt.changed)):
        return "test"
    if task.keeps_behaviour:
        return "refactor"
    return "fix" if task.landed or re.search(r"(?i)\b(fix|bug)", task.title) else "feat"


def _wrapped(body: str) -> str:
    def fill(line: str) -> str:
        if line.startswith((" ", "\t")):  # It may be code.
            return line
        return textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False)

    return "\n".join(map(fill, body.splitlines()))
