"""Decides on an action before it runs. The rules give a quick, helpful refusal; the sandbox is the boundary."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.actions.edits import Edit
from harness.git.patterns import covers
from harness.git.test_paths import is_test
from harness.policy.commands.calls import CommandLine, Needs, ProgramCall
from harness.policy.commands.harmless import is_harmless
from harness.policy.commands.rules import allowing, catching
from harness.policy.commands.syntax import UNKNOWN, OpaqueCommand
from harness.policy.dangerous_code import Danger, added_dangers
from harness.policy.human_gates import Originals
from harness.policy.settings import AgentPolicy

MAX_COMMAND_BYTES = 100_000  # Linux passes no argument longer than 128 KiB
MAX_PATH_BYTES = 2000

_RESERVED = re.compile(r"(^|[/\\])(\.git|git~1|\.maestro)[. ]*($|[/\\:])", re.IGNORECASE)  # as any system spells them
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


class Refused(Exception):
    """Tells the agent why, and what it may do instead."""


@dataclass(frozen=True)
class ActionDecision:
    effect: Literal["allowed", "denied", "gated"]
    rule: str  # the rule that decided, such as `filesystem.deny '*.env'`
    reason: str = ""

    def enforce(self) -> None:
        if self.effect == "denied":
            raise Refused(self.reason)


def resolve(root: Path, path: str) -> str:
    """The path relative to `root`, with `..` and links followed."""
    if _UNPRINTABLE.search(path):
        raise Refused(f"{path!a} holds a control character, or is not UTF-8. Use a plain name.")
    if len(path.encode()) > MAX_PATH_BYTES or any(len(name.encode()) > 255 for name in path.split("/")):
        raise Refused(f"{path[:60]}... is too long: a name has at most 255 bytes, and a path {MAX_PATH_BYTES:,}.")
    full = Path(os.path.realpath(root / path))
    if not full.is_relative_to(root) or path.startswith("~/"):
        raise Refused(f"{path} is outside the workspace. Use paths relative to the repository's root.")
    return full.relative_to(root).as_posix()


@dataclass(frozen=True)
class Validator:
    """Judges one agent's actions on one task. The paths given to it must be resolved, and relative to the workspace."""

    policy: AgentPolicy
    scope: list[str]
    # Paths that the critic has granted. They extend the scope and allow list, but never override a deny rule.
    granted: list[str] = field(default_factory=list)

    def check_write(self, path: str) -> None:
        self.on_path(path).enforce()

    def on_path(self, path: str) -> ActionDecision:
        allowed = self.policy.filesystem.allow
        if denial := self.denial(path):
            return denial
        if covers(self.granted, path):
            return ActionDecision("allowed", f"extended scope {_deciding(self.granted, path)!r}")
        if not covers(allowed, path):
            reason = f"{path} is not on your allow list. You may write: {_listed(allowed + self.granted)}."
            return ActionDecision("denied", "filesystem.allow, where no rule matches", reason)
        if not covers(self.scope, path):
            reason = f"{path} is outside your task's scope. You may write: {_listed(self.scope)}."
            return ActionDecision("denied", "the task's scope", reason)
        return ActionDecision("allowed", f"filesystem.allow {_deciding(allowed, path)!r}")

    def denial(self, path: str) -> ActionDecision | None:
        """The denial for a reserved path or one that a deny rule matches, or None. Nobody can override it."""
        denied = self.policy.filesystem.deny
        instead = "Do without it, and say in your summary what it should hold."
        if _RESERVED.search(path):
            return ActionDecision("denied", "built in", f"{path}: agents never write .git or .maestro. {instead}")
        if covers(denied, path):
            rule = _deciding(denied, path)
            reason = f"{path} is denied by the policy's rule {rule!r}. {instead}"
            return ActionDecision("denied", f"filesystem.deny {rule!r}", reason)
        return None

    def on_command(self, command: str) -> ActionDecision:
        rules = self.policy.commands
        gates = {gate.subject: gate.action_pattern for gate in self.policy.gates if gate.verb == "RUN"}
        if UNKNOWN in command or len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            reason = f"A command has at most {MAX_COMMAND_BYTES:,} bytes, and no NUL. Put long text in a file."
            return ActionDecision("denied", "built in", reason)
        if "*" in rules.allow and not rules.deny and not gates:
            return ActionDecision("allowed", "commands.allow '*'")
        try:
            line = CommandLine(command)
        except OpaqueCommand as cause:
            return ActionDecision("denied", "built in", f"The command cannot be checked: {cause}.")
        instead = "Do without it." if "*" in rules.allow else f"You may run: {_listed([*rules.allow, 'text filters'])}."
        for call in line.walk():
            if rule := catching(rules.deny, call):
                reason = f"`{call}` is denied by the policy's rule {rule!r}. {instead}"
                return ActionDecision("denied", f"commands.deny {rule!r}", reason)
        for call in line.calls:
            if unlisted := self._unlisted(call):
                reason = f"`{unlisted}` is not on your allow list. {instead}"
                return ActionDecision("denied", "commands.allow, where no rule matches", reason)
        if denial := next(filter(None, map(self.denial, _plain_targets(line))), None):
            return denial
        for call in line.walk():
            if rule := catching(list(gates), call):
                return ActionDecision("gated", f"human_gate {gates[rule]!r}", f"`{call}` needs a person's approval.")
        used = dict.fromkeys(repr(rule) for call in line.walk() if (rule := allowing(rules.allow, call)))
        return ActionDecision("allowed", f"commands.allow {', '.join(used)}" if used else "built in: it only reads")

    def refused_code(self, edits: Sequence[Edit]) -> dict[str, str]:
        """The reason for refusing each path to which these edits add dangerous code."""
        dangers = _dangers_outside_tests(edits) if self.policy.dangerous_code == "refuse" else []
        return {danger.path: str(danger) for danger in reversed(dangers)}

    def gated(self, edits: Sequence[Edit], originals: Originals) -> dict[str, list[str]]:
        """The paths of one action that need approval, by the rule that asks for it."""
        stopped = {gate.action_pattern: [e.path for e in gate.stops(edits, originals)] for gate in self.policy.gates}
        if self.policy.dangerous_code == "ask":
            stopped["dangerous code"] = [danger.path for danger in _dangers_outside_tests(edits)]
        return {rule: paths for rule, paths in stopped.items() if paths}

    def _unlisted(self, call: ProgramCall) -> ProgramCall | None:
        """The call, or one that it starts, which nothing allows."""
        inner = next(filter(None, map(self._unlisted, call.inner)), None)
        if call.needs is Needs.INNER:
            return inner
        listed = allowing(self.policy.commands.allow, call) or is_harmless(call)
        if call.needs is Needs.EITHER:
            return None if listed or (call.inner and not inner) else call
        return inner if listed else call


def _dangers_outside_tests(edits: Sequence[Edit]) -> list[Danger]:
    """The dangerous calls that the edits add outside test files. Moving one out of a test counts as adding it.

    In a test, such code only gives a note for the reviewer.
    """
    return added_dangers([edit for edit in edits if not is_test(edit.path)])


def _plain_targets(line: CommandLine) -> list[str]:
    """The workspace paths that the command redirects output to, where they are known before it runs.

    Other writes are judged afterwards, by what the command has changed.
    """
    if any(call.program in ("cd", "pushd", "env") for call in line.walk()):
        return []
    return [posixpath.normpath(path) for path in line.targets if not re.search(rf"^[/~]|\.\.|{UNKNOWN}", path)]


def _deciding(patterns: list[str], path: str) -> str:
    return next(pattern for pattern in patterns if covers([pattern], path))


def _listed(items: list[str]) -> str:
    return ", ".join(items) or "nothing"
