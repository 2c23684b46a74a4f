"""Examines the base. Every later judgement compares with it, and finds its results in the run's cache."""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from blackboard.home import home_folder
from blackboard.model.jobs import Job, JobStatus
from blackboard.store.journal import has_steps
from gates.core.checkout import Checkout
from gates.core.projects import Project, owners
from gates.core.result import NeedsBrowser, Skipped, Stopped
from gates.core.result_cache import ResultCache
from gates.core.runtime_version import runtime_version
from gates.core.test_results import TestRun
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import BASE_JOB, PREFLIGHT
from knowledge_sources.source import AGENT_QUEUE

_POLL_SECONDS = 0.1
_OPENING_SECONDS = 3  # A job may never record a step, as a plugin's, or wait for a gate that waits for this one.


def examine_base(work: Work) -> None:
    """Fill the cache while the agents wait for their models. The gate that needs a result reports its failure."""
    _wait_for_openings(work)

    from gates.contracts.tree import InterfaceTree

    work.transport.obtain(work.run.base)
    under_way = _is_running(work, PREFLIGHT)  # The job that began the tests runs them to their end.
    with work.gate_environment.checkout(work.run.base) as base:
        for project in base.projects if work.settings.qa_gates.test_runner and not under_way else ():
            run_tests(base, project)
        if work.settings.qa_gates.contracts:
            with suppress(Exception):
                InterfaceTree(base, work.gate_environment.cache).traffic  # noqa: B018


def _wait_for_openings(work: Work) -> None:
    """Let the agents write their first prompts. They may share this interpreter, and a planner reads interfaces too."""

    def is_opening(job: Job) -> bool:
        is_agents = job.queue == AGENT_QUEUE and job.source != PREFLIGHT
        return is_agents and job.status is JobStatus.RUNNING and not has_steps(work.board, job.id)

    deadline = time.monotonic() + _OPENING_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)  # first, as their jobs are given out with this one
        if not any(map(is_opening, work.board.all(Job))):
            return


def _is_running(work: Work, *jobs: str) -> bool:
    return any((job := work.board.find(Job, id)) and job.status is JobStatus.RUNNING for id in jobs)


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


def wait_for_base_tests(work: Work) -> None:
    """Wait while another job runs the base's tests, so that they are not run a second time beside it."""
    while _is_running(work, PREFLIGHT, BASE_JOB) and not work.board.run().state.stopped:
        time.sleep(_POLL_SECONDS)


def _run_or_remember(work: Work, base: Checkout, project: Project) -> tuple[TestRun, str]:
    """As `run_tests`, but a suite that passed on this tree in a recent run is not run again."""
    environment = work.environment(work.run.base)
    conditions = [work.sandbox.name, work.run.policy, environment.declared.model_dump()]
    earlier_runs = ResultCache(home_folder("gates"), environment, work.settings.qa_gates, conditions)
    key = f"baseline {base.id} {project}"
    if stored := earlier_runs.get(key):
        base.record_tests(project, TestRun.model_validate_json(stored).model_copy(update={"is_remembered": True}))
    run, cause = run_tests(base, project)
    if not stored:
        earlier_runs[key] = run.model_dump_json()
    return run, cause


def planned_projects(work: Work, base: Checkout) -> list[Project]:
    """The projects that the scopes of the user's own plan name."""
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
            runtime_version(base, project, work.gate_environment.cache)  # so that no opening needs a checkout for it
            run, cause = _run_or_remember(work, base, project)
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
