"""secretscan: the change adds no credential. No finding holds a whole secret."""

from collections.abc import Iterator

from gates.checks.secrets.baseline import fingerprint
from gates.checks.secrets.file_kinds import has_generated_attribute
from gates.checks.secrets.masking import shown
from gates.checks.secrets.scan import Secret, scan
from gates.core.context import GateContext
from gates.core.result import Finding, GateResult, Skipped, counted, judged


class SecretScan:
    name = "secretscan"

    async def run(self, ctx: GateContext) -> GateResult:
        if not ctx.written:
            raise Skipped("no file was written")
        new: list[Finding] = []
        known: list[Finding] = []
        accepted = set(ctx.settings.secretscan_accepted) if ctx.settings.secretscan_baseline_enabled else set()
        unread: list[str] = []
        before: dict[str, set[bytes]] = {}
        for path, secret in secrets(ctx, unread):
            if path not in before:
                content = ctx.before(path) or b""
                before[path] = {
                    old.value for old in scan(path, content, ctx.settings.secretscan_per_extension_thresholds)
                }
            old = secret.value in before[path] or (accepted and fingerprint(secret.value) in accepted)
            start = shown(secret.value.decode(errors="replace"))
            message = f"{secret.kind} ({start}). Read it from the environment instead."
            (known if old else new).append(Finding(path=path, line=secret.line, message=message, subject=secret.kind))
        details = counted(len(ctx.written) - len(unread), "file")
        left_out = f"; not read (links, submodules, or over 100 MiB): {', '.join(unread[:5])}" if unread else ""
        return judged(new, details + left_out, known)


def secrets(ctx: GateContext, unread: list[str]) -> Iterator[tuple[str, Secret]]:
    """Each secret in the written files, with its path. Files that cannot be read are added to `unread`."""
    for path in ctx.written:
        if (content := ctx.head.read(path)) is None:
            unread.append(path)
        else:
            thresholds = ctx.settings.secretscan_per_extension_thresholds
            found = scan(path, content, thresholds)
            if found and has_generated_attribute(ctx.head.read, path):
                found = scan(path, content, thresholds, generated=True)
            yield from ((path, each) for each in found)
