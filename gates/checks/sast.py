"""sast_scan: ruff's security rules, and semgrep with the repository's own rules, find nothing new."""

import json
import re

from gates.core.checkout import Checkout
from gates.core.context import GateContext, attempt, merged
from gates.core.projects import REPOSITORY
from gates.core.result import Finding, GateResult, Skipped
from gates.languages.base.project_shell import RequiredTool
from gates.languages.python.ruff import ISOLATED, lent, ruff

_SEMGREP = RequiredTool("semgrep", "sast_scan", "Add it with `pipx install semgrep`.")
_RULE_FILE = re.compile(r"(\.semgrep|semgrep|\.semgrep/.+|\.maestro/semgrep/.+)\.ya?ml")
# Left out: assert, a bare `except: pass`, `random`, and imports and calls that are only worth a glance.
_RUFF_RULES = ("--select", "S", "--ignore", "S101,S110,S112,S311,S603,S607")


class SastScan:
    name = "sast_scan"

    async def run(self, ctx: GateContext) -> GateResult:
        checks = {"ruff": lambda: self._ruff(ctx), "semgrep": lambda: self._semgrep(ctx)}
        return merged({tool: attempt(ctx, self.name, check) for tool, check in checks.items()})

    def _ruff(self, ctx: GateContext) -> GateResult:
        files = [path for path in ctx.sources if path.endswith(".py") and not ctx.is_test(path)]
        if not files:
            raise Skipped("no Python file changed")
        return ctx.only_new(
            files,
            lambda tree, files: ruff(
                tree.project_shell(REPOSITORY, self.name), files, lent("ruff"), *ISOLATED, *_RUFF_RULES
            ),
        )

    def _semgrep(self, ctx: GateContext) -> GateResult:
        # The base's version of a rule file comes last and wins: a change cannot weaken the rules that judge it.
        trees = [ctx.head, ctx.base] if ctx.base else [ctx.head]
        rules = {path: tree.read(path) or b"" for tree in trees for path in tree.files if _RULE_FILE.fullmatch(path)}
        if not rules or not ctx.sources:
            raise Skipped("no file changed" if rules else "there are no rules in .semgrep.yml or .semgrep/")
        return ctx.only_new(ctx.sources, lambda tree, files: self._scan(tree, files, list(rules.values())))

    def _scan(self, tree: Checkout, files: list[str], rules: list[bytes]) -> list[Finding]:
        project_shell = tree.project_shell(REPOSITORY, self.name)
        project_shell.need(_SEMGREP)
        report = project_shell.shell.scratch / "semgrep.json"
        found = []
        configs = [project_shell.shell.give(f"rules{n}.yaml", text.decode("utf-8-sig")) for n, text in enumerate(rules)]
        options = ["--metrics=off", "--disable-version-check", "--no-rewrite-rule-ids", "--quiet", "--json"]
        options += [f"--output={report}", *(f"--config={config}" for config in configs)]
        for batch in project_shell.batches(files):
            result = project_shell.run(["semgrep", "scan", *options, *batch])
            written = json.loads(project_shell.shell.collect(report) or b"{}")
            if not result.ok or not written:
                causes = [error.get("message") or error.get("long_msg", "") for error in written.get("errors", [])]
                raise RuntimeError(" ".join([project_shell.failure("semgrep", result).message, *causes[:3]]))
            found += [
                Finding(
                    path=project_shell.path(item["path"]),
                    line=item["start"]["line"],
                    message=f"{item['check_id']}: {item['extra']['message'][:300]}",
                    subject=item["check_id"],
                )
                for item in written["results"]
            ]
        return found
