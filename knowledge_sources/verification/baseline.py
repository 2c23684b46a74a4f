"""Examines the base. Every later judgement compares with it, and finds its results in the run's cache."""

import re
from collections.abc import Callable
from contextlib import suppress

from blackboard.model.jobs import Job, JobStatus
from gates.core.checkout import Checkout
from gates.core.projects import Project, owners
from gates.core.result import NeedsBrowser, Skipped, Stopped
from gates.core.test_results import TestRun
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import PREFLIGHT


def examine_base(work: Work) -> None:
    """Fill the cache while the agents wait for their models. The gate that needs a result reports its failure."""
    from gates.contracts.tree import InterfaceTree

    work.transport.obtain(work.run.base)
    preflight = work.board.find(Job, PREFLIGHT)
    under_way = preflight and preflight.status is JobStatus.RUNNING  # it runs the tests to their end
    with work.gate_environment.checkout(work.run.base) as base:
        for project in base.projects if work.settings.qa_gates.test_runner and not under_way else ():
            run_tests(base, project)
        if work.settings.qa_gates.contracts:
            with suppress(Exception):
                InterfaceTree(base, work.gate_environment.cache).traffic  # noqa: B018


def run_tests(base: Checkout, project: Project) -> tuple[TestRun, str]:
    """The results, and why the tests cannot be run if that is so. Tests that need a browser count as none."""
    try:
        return base.tests(project), base.why_tests_cannot_run(project)
    except NeedsBrowser:
        return TestRun(), ""
    except Skipped as cause:
        return TestRun(), str(cause) if base.has_tests(project) else ""
    except Stopped as cause:
        return TestRun(), str(cause)


def planned_projects(work: Work, base: Checkout) -> list[Project]:
    """Those that the scopes of the user's own plan name."""
    tasks = work.board.tree().unfinished() if work.run.user_planned else []
    places = [re.split(r"[*?[]", pattern)[0].removeprefix("./").lstrip("/") for task in tasks for pattern in task.scope]
    named = {project for place in filter(None, places) for project in owners(base.projects, place)}
    return [project for project in base.projects if project in named]


def watch_base_tests(work: Work, on_running: Callable[[], None]) -> dict[Project, str]:
    """Run the base's tests to their end. Returns why, for each project whose tests exist and cannot be run.

    `on_running` is called, perhaps often and from another thread, once the run may go on: when tests have been seen to
    run in each planned project that has any, and in some project unless none has any.
    """
    causes: dict[Project, str] = {}
    with work.gate_environment.checkout(work.run.base) as base:
        planned = planned_projects(work, base)
        awaited = set(planned)
        running: set[Project] = set()

        def seen(project: Project) -> None:
            running.add(project)
            if awaited <= running:
                on_running()

        base.on_test_passed = seen
        for project in dict.fromkeys([*planned, *base.projects]):
            run, cause = run_tests(base, project)
            if cause and project not in running:
                causes[project] = cause
                if project in awaited:
                    return causes
            elif run.cases:
                seen(project)
            else:
                awaited.discard(project)
    if running or not causes:
        on_running()
    return causes
