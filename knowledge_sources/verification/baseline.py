"""Examines the base while the agents wait for their models. Every later judgement compares with it."""

from contextlib import suppress

from gates.core.result import Skipped, Stopped
from knowledge_sources.runtime.work import Work


def examine_base(work: Work) -> None:
    """It only fills the cache. Whatever goes wrong is reported by the gate that needs the result."""
    from gates.contracts.tree import InterfaceTree

    work.transport.obtain(work.run.base)
    with work.gate_environment.checkout(work.run.base) as base:
        for project in base.projects if work.settings.qa_gates.test_runner else ():
            with suppress(Skipped, Stopped):
                base.tests(project)
        if work.settings.qa_gates.contracts:
            with suppress(Exception):
                InterfaceTree(base, work.gate_environment.cache).traffic  # noqa: B018
