"""Decides on an action before it runs. The rules give a quick, helpful refusal; the sandbox is the boundary."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from harness.git.patterns import covers
from harness.policy import AgentPolicy

_RESERVED = (".git", ".maestro")


class Refused(Exception):
    """Tells the agent why, and what it may do instead."""


@dataclass(frozen=True)
class Validator:
    policy: AgentPolicy
    scope: list[str]

    def check_write(self, path: str) -> None:
        """`path` is resolved, and relative to the workspace."""
        rules = self.policy.filesystem
        if any(part.lower() in _RESERVED for part in PurePosixPath(path).parts):
            raise Refused(f"{path}: agents never write {' or '.join(_RESERVED)}.")
        if covers(rules.deny, path):
            rule = next(pattern for pattern in rules.deny if covers([pattern], path))
            raise Refused(f"{path} is denied by the policy's rule {rule!r}.")
        if not covers(rules.allow, path):
            raise Refused(f"{path} is not on your allow list. You may write: {', '.join(rules.allow) or 'nothing'}.")
        if not covers(self.scope, path):
            raise Refused(f"{path} is outside your task's scope. You may write: {', '.join(self.scope) or 'nothing'}.")
