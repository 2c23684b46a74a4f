"""Actions that wait for a person: `DELETE > 50 lines`, `MODIFY migrations/*`, `RUN alembic upgrade`."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Self

from pydantic import model_validator

from blackboard.documents import Document
from blackboard.errors import suggestion
from harness.actions.edits import Edit, lines_of
from harness.git.patterns import covers, valid_pattern
from harness.policy.commands.rules import valid_rule

_VERBS = ("CREATE", "MODIFY", "DELETE", "RUN")

Originals = Callable[[list[str]], Mapping[str, bytes]]
"""A function that gives the content which these paths had before the agent began."""


class HumanGate(Document):
    action_pattern: str
    requires_approval: bool = True

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if self.verb not in _VERBS:
            raise ValueError(f"{self.action_pattern!r} starts with no known action. {suggestion(self.verb, _VERBS)}")
        if not self.subject or (self.subject.startswith((">", "<")) and self.line_limit is None):
            raise ValueError(
                f"{self.action_pattern!r} is no action pattern. Write `DELETE > N lines`, `RUN COMMAND`, "
                "or CREATE, MODIFY or DELETE with a path pattern"
            )
        (valid_rule if self.verb == "RUN" else valid_pattern)(self.subject)
        return self

    @property
    def verb(self) -> str:
        return re.split(r"[\s>]", self.action_pattern.strip(), maxsplit=1)[0].upper()

    @property
    def subject(self) -> str:
        return self.action_pattern.strip()[len(self.verb) :].strip()

    @cached_property
    def line_limit(self) -> int | None:
        found = re.fullmatch(r">\s*(\d{1,9})(\s*lines?)?", self.subject, re.IGNORECASE)
        return int(found[1]) if found and self.verb == "DELETE" else None

    def stops(self, edits: Sequence[Edit], originals: Originals) -> list[Edit]:
        """Those of one action's edits that need approval."""
        if self.line_limit is not None:
            return _deleting(edits, self.line_limit, originals)
        return [edit for edit in edits if self.verb in _verbs_of(edit) and covers([self.subject], edit.path)]


def _verbs_of(edit: Edit) -> list[str]:
    verbs = ["MODIFY"]
    if edit.before is None:
        verbs.append("CREATE")
    if edit.after is None:
        verbs.append("DELETE")
    return verbs


def _deleting(edits: Sequence[Edit], limit: int, originals: Originals) -> list[Edit]:
    """The edits that lose lines, if together they lose more than `limit`. Lines that the agent wrote are no loss."""
    if sum(len(edit.before.splitlines()) for edit in edits if edit.before) <= limit:
        return []
    lost = lines_of(edit.before for edit in edits) - lines_of(edit.after for edit in edits)
    if lost.total() > limit:
        lost &= lines_of(originals([edit.path for edit in edits if edit.before]).values())
    if lost.total() <= limit:
        return []
    return [edit for edit in edits if (lines_of([edit.before]) - lines_of([edit.after])) & lost]
