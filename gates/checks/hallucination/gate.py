"""hallucination_guard: the changed files name nothing that does not exist."""

from functools import partial

from gates.checks.hallucination.c import CGuard
from gates.checks.hallucination.javascript import JavaScriptGuard
from gates.checks.hallucination.names import Guard
from gates.checks.hallucination.python import PythonGuard
from gates.core.context import GateContext, attempt, merged
from gates.core.result import GateResult, Skipped, counted
from gates.languages.c import C
from gates.languages.node.toolchain import NODE

# The compilers of Go, Rust and Java refuse an invented name, so build_check is their guard.
_GUARDS: dict[str, tuple[tuple[str, ...], type[Guard]]] = {
    "python": ((".py",), PythonGuard),
    "javascript": (NODE.suffixes, JavaScriptGuard),
    "c": (C.suffixes, CGuard),
}


class HallucinationGuard:
    name = "hallucination_guard"

    async def run(self, ctx: GateContext) -> GateResult:
        results = {
            language: attempt(ctx, self.name, partial(self._check, ctx, guard(ctx), files))
            for language, (suffixes, guard) in _GUARDS.items()
            if (files := [path for path in ctx.sources if path.endswith(suffixes)])
        }
        if not results:
            raise Skipped("no Python, JavaScript, TypeScript, C or C++ file changed")
        return merged(results)

    def _check(self, ctx: GateContext, guard: Guard, files: list[str]) -> GateResult:
        result = ctx.only_new(files, guard.check)
        result.details = counted(len(files), "file")
        if guard.unchecked:
            result.details += f", not installed and so not checked: {', '.join(sorted(guard.unchecked)[:10])}"
        return result
