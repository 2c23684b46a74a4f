"""Keeps secrets out of what gates say. A failing test or a linter may well quote one."""

from collections.abc import Iterable

from gates.checks.secrets.scan import scan
from gates.core.result import Finding, GateResult
from gates.languages.base.project_shell import Read


def shown(value: str) -> str:
    """The first few characters of a secret: enough to find it, without giving it away."""
    return value[: min(4, len(value) // 5)] + "..."


def masked(text: str, known: Iterable[str] = ()) -> str:
    """The text with its secrets cut short, and with the `known` ones too."""
    for value in sorted({*known, *_values("", text.encode(errors="replace"))}, key=len, reverse=True):
        text = text.replace(value, shown(value))
    return text


def masked_result(result: GateResult, read: Read) -> GateResult:
    """The result with the secrets in its text cut short.

    A message may quote a value without the context that marks it as secret, so the files that the findings involve are
    scanned for values too.
    """
    paths = {path for each in (*result.findings, *result.known) for path in (each.path, *each.related)}
    known = {value for path in paths for value in _values(path, read(path) or b"")}

    def mask(findings: list[Finding]) -> list[Finding]:
        return [
            each.model_copy(update={"message": masked(each.message, known), "subject": masked(each.subject, known)})
            for each in findings
        ]

    return result.model_copy(
        update={
            "details": masked(result.details, known),
            "findings": mask(result.findings),
            "known": mask(result.known),
            "unchecked": [masked(part, known) for part in result.unchecked],
            "cannot_run": {project: masked(why, known) for project, why in result.cannot_run.items()},
        }
    )


def _values(path: str, content: bytes) -> list[str]:
    """The secrets in this content.

    The first 64 and 70 characters of a long key are included too, as keys are printed in lines of those lengths.
    """
    values = [secret.value.decode(errors="replace") for secret in scan(path, content)]
    return values + [value[:size] for value in values if len(value) > 100 for size in (64, 70)]
