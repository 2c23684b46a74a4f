"""Lints an agent's work before it finishes. Unlike the linter's own command, this leaves out what the base has too."""

from harness.actions.harness import Harness
from knowledge_sources.runtime.work import Work

_FINDINGS = 20


def new_lint_findings(work: Work, harness: Harness, base: str) -> list[str]:
    """What the lint gate will hold against the files as they are now. The gate then finds its result in the cache."""
    from gates.checks.lint import Lint
    from gates.pipeline import run_gates

    if not work.settings.qa_gates.enabled(Lint.name):
        return []
    commit = work.transport.store.commit(harness.tree(), base, "Trial")
    with work.gate_environment.context(commit, base) as ctx:
        (result,) = run_gates(ctx, only=[Lint.name])
    placed = [each for each in result.findings if result.blocks and each.path]  # The rest is no fault of a file's.
    return [f"{each.path}:{each.line}: {each.message}" for each in placed[:_FINDINGS]]
