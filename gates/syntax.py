"""syntax_check: every changed source file parses."""

from gates.checkout import Checkout
from gates.context import GateContext
from gates.grammars import errors, language_of, parse
from gates.projects import Project
from gates.result import Finding, GateResult, Skipped, judged, split_new
from gates.toolchains.python import PYTHON

_PER_FILE = 3  # later errors mostly follow from the first


class SyntaxCheck:
    name = "syntax_check"

    async def run(self, ctx: GateContext) -> GateResult:
        files = [path for path in ctx.written if language_of(path)]
        if not files:
            raise Skipped("no source file changed")
        found = self._check(ctx.head, files)
        old = []
        if found and (base := ctx.base):
            old = [(each.path, base.line(each)) for each in self._check(base, sorted({each.path for each in found}))]
        new, known = split_new(found, old, lambda finding: (finding.path, ctx.head.line(finding)))
        return judged(new, f"{len(files)} files", known)

    def _check(self, checkout: Checkout, files: list[str]) -> list[Finding]:
        sources = {path: source for path in files if (source := checkout.read(path)) is not None}
        # tree-sitter accepts invalid Python, such as bad indentation; ruff does not.
        python = [path for path in sources if path.endswith(PYTHON.suffixes)]
        found = PYTHON.syntax(checkout.site(Project(".", PYTHON), self.name), python)
        for path in sorted(sources.keys() - set(python)):
            found += parse_errors(path, sources[path])
        return found


def parse_errors(path: str, source: bytes) -> list[Finding]:
    root = parse(path, source)
    found = []
    for node in errors(root) if root else ():
        near = (node.text or b"").decode(errors="replace").strip().partition("\n")[0][:60]
        message = f"syntax error: expected {node.type}" if node.is_missing else f"syntax error near `{near}`"
        found.append(Finding(path=path, line=node.start_point.row + 1, message=message))
    return found[:_PER_FILE]
