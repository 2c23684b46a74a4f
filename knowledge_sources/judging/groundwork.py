"""Examines the base while the agents wait for their models. Every later judgement compares with it."""

from contextlib import suppress

from gates.result import Skipped, Stopped
from knowledge_sources.work import Work


def examine_base(work: Work) -> None:
    """It only fills the cache. Whatever goes wrong is reported by the gate that needs the result."""
    from gates.contracts.tree import Tree

    work.exchange.obtain(work.run.base)
    with work.bench.checkout(work.run.base) as base:
        for project in base.projects if work.settings.qa_gates.test_runner else ():
            with suppress(Skipped, Stopped):
                base.tests(project)
        if work.settings.qa_gates.contracts:
            with suppress(Exception):
                Tree(base, work.bench.cache).traffic  # noqa: B018
