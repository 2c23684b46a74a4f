"""mutation_test: the tests notice most faults that are put into the changed Python functions."""

import json
from hashlib import sha256
from itertools import zip_longest

from gates.checks.integrity.outline import tokens
from gates.checks.mutation.equivalence import equivalent
from gates.checks.mutation.mutmut import Mutant, mutate
from gates.core.context import JUDGED, EquivalenceJudge, GateContext, per_project
from gates.core.projects import Project
from gates.core.result import Finding, GateResult, Skipped, judged
from gates.languages.base.syntax_tree import text
from gates.languages.python.toolchain import PYTHON
from gates.languages.registry import parse

_MOST_JUDGED = 20  # each costs a model call


class MutationTest:
    name = "mutation_test"

    async def run(self, ctx: GateContext) -> GateResult:
        projects = [project for project in ctx.touched if project.toolchain is PYTHON]
        if not projects:
            raise Skipped("no Python file changed")
        return per_project(ctx, self.name, projects, lambda project: self._check(ctx, project))

    def _check(self, ctx: GateContext, project: Project) -> GateResult:
        files = [path for path in ctx.touched[project] if path.endswith(".py") and not ctx.is_test(path)]
        functions = {path: names for path in files if (names := _changed_functions(ctx, path))}
        if not functions:
            raise Skipped("no function changed, so there are no mutants")
        run = ctx.head.tests(project)
        if not run.having("passed"):
            return judged([Finding(message="No test passes, so none can notice a fault in the changed functions.")])
        failing = [id for id in run.having("failed", "flaky") if run.itemised]
        mutants = mutate(ctx.head.project_shell(project, self.name), functions, failing)
        killed = sum(mutant.killed for mutant in mutants)
        threshold = ctx.settings.mutation_test_threshold
        survivors = [each for each in mutants if not each.killed and not equivalent(each.original, each.mutated)]
        answer: bool | None = False
        if ctx.judge and ctx.settings.mutation_test_judge and killed:
            for mutant in survivors[:_MOST_JUDGED]:
                if answer is None or killed / (killed + len(survivors)) >= threshold:
                    break
                if answer := _judged_equivalent(ctx, ctx.judge, mutant):
                    survivors.remove(mutant)
        if not (total := killed + len(survivors)):
            raise Skipped("there are no mutants that a test could notice")
        details = f"{killed} of {total} mutants killed ({killed / total:.0%}; {threshold:.0%} is needed)"
        if len(mutants) > total:
            details += f", {len(mutants) - total} discounted as equivalent"
        if answer is None:
            details += ", and the judge could not be asked"
        result = judged([_finding(mutant) for mutant in survivors] if killed / total < threshold else [], details)
        return result.model_copy(update={"settled": answer is not None})


def _changed_functions(ctx: GateContext, path: str) -> list[str]:
    """The names of the file's changed functions.

    If the change lies outside every function, as in a constant, all are returned, since any may depend on it.
    """
    now = _functions(path, ctx.head.read(path))
    before = _functions(path, ctx.before(path))
    return [name for name, code in now.items() if before.get(name) != code] or list(now)


def _functions(path: str, source: bytes | None) -> dict[str, tuple[str, ...]]:
    """The top-level functions and methods, which are what mutmut mutates."""
    root = parse(path, source or b"")
    found = {}
    queue = [("", node) for node in root.named_children] if root else []
    for owner, node in queue:
        node = node.child_by_field_name("definition") or node
        if node.type == "function_definition":
            found[owner + text(node, "name")] = tokens(node)
        elif node.type == "class_definition" and not owner and (body := node.child_by_field_name("body")):
            queue += [(f"{text(node, 'name')}.", member) for member in body.named_children]
    return found


def _judged_equivalent(ctx: GateContext, judge: EquivalenceJudge, mutant: Mutant) -> bool | None:
    key = f"{JUDGED} {sha256((mutant.original + mutant.mutated).encode()).hexdigest()}"
    if stored := ctx.cache.get(key):
        return bool(json.loads(stored)["equivalent"])
    if (answer := judge(mutant.original, mutant.mutated)) is not None:
        ctx.cache[key] = json.dumps({"equivalent": answer})
    return answer


def _finding(mutant: Mutant) -> Finding:
    pairs = zip_longest(mutant.original.split("\n"), mutant.mutated.split("\n"), fillvalue="")
    was, now = next(((old, new) for old, new in pairs if old != new), ("", ""))
    message = f"A mutant survived: no test fails when `{was.strip()[:100]}` becomes `{now.strip()[:100]}`."
    return Finding(path=mutant.path, line=mutant.line, message=message)
