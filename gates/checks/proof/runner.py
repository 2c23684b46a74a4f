"""Runs chosen tests and criteria on trees that differ from the head in a few files."""

import posixpath
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property

from gates.checks.proof.change import Files
from gates.checks.proof.rules import Seen
from gates.core.context import GateContext, GateEnvironment
from gates.core.projects import Project, owners
from gates.core.result import Skipped, Stopped
from gates.core.test_results import Case, TestRun
from harness.git.trees import commit_with

Check = Callable[[str], bool]
"""A runnable criterion: whether it passes on a commit. A failure is never cached."""

Tests = Callable[[Project, Collection[str]], TestRun]

_MAX_IDS = 100  # Past this many, whole files are asked for, as a command line has a limit.


class VariantRunner:
    def __init__(self, ctx: GateContext, checks: Mapping[str, Check] = {}, walks: Mapping[str, Check] = {}) -> None:
        self.ctx = ctx
        self.checks = {**checks, **walks}  # by id
        self.walks = walks  # the checks that go through the whole app, and so reach projects that have no tests
        self.whole_suites = False  # run whole suites, for tests that pass only after others have run

    @cached_property
    def projects(self) -> list[Project]:
        return self.ctx.tested

    @cached_property
    def head(self) -> dict[str, Case]:
        """Every test's result on the new code."""
        return {id: case for run in self._head_runs.values() for id, case in run.cases.items()}

    @cached_property
    def baseline(self) -> dict[str, Case]:
        return {id: case for run in self._base_runs.values() for id, case in run.cases.items()}

    @cached_property
    def unitemised(self) -> set[str]:
        """The ids that stand for a whole test command."""
        runs = [*self._head_runs.values(), *self._base_runs.values()]
        return {id for run in runs if not run.itemised for id in run.cases}

    def has_no_tests(self, path: str) -> bool:
        """Whether the file's project has no tests, either before or after the change.

        For a file outside every project, the whole repository must have none.
        """
        for tree in filter(None, (self.ctx.head, self.ctx.base)):
            for project in owners(tree.projects, path) or tree.projects:
                ran = self._head_runs.get(project, TestRun()).cases or self._base_runs.get(project, TestRun()).cases
                if ran or tree.has_tests(project):
                    return False
        return True

    def run(self, files: Files, ids: Collection[str], again: bool = False) -> dict[str, Seen]:
        """What becomes of these tests when the head's files are replaced. With `again`, failures must repeat."""
        return self._run(self._impatient, files, ids, again)

    def fail_twice(self, files: Files, ids: Collection[str], whole_files: bool = False) -> dict[str, Seen]:
        """Those of the tests that fail, or do not load, in two runs with these files."""
        failing = dict.fromkeys(ids, Seen.FAILED)
        for again in (False, True):
            seen = self._run(self.ctx.environment, files, failing, again, whole_files) if failing else {}
            failing = {id: outcome for id, outcome in seen.items() if outcome in (Seen.FAILED, Seen.UNLOADED)}
        return failing

    def pass_alone(self, ids: Collection[str]) -> set[str]:
        """Those of the tests that pass on the new code when no others are run with them."""
        with self._impatient.checkout(self.ctx.commit) as checkout:
            seen = self._outcomes(checkout.run_afresh, ids, whole_files=False)
        return {id for id, outcome in seen.items() if outcome is Seen.PASSED}

    def _run(
        self,
        environment: GateEnvironment,
        files: Files,
        ids: Collection[str],
        again: bool = False,
        whole_files: bool = False,
    ) -> dict[str, Seen]:
        commit = commit_with(environment.store, self.ctx.commit, files)
        seen = {id: Seen.PASSED if self.checks[id](commit) else Seen.FAILED for id in ids if id in self.checks}
        with environment.checkout(commit) as checkout:
            tests = checkout.retest if again else checkout.tests
            return seen | self._outcomes(tests, [id for id in ids if id not in seen], whole_files)

    def _outcomes(self, tests: Tests, ids: Collection[str], whole_files: bool) -> dict[str, Seen]:
        seen: dict[str, Seen] = {}
        for project in self.projects:
            known = self._base_runs[project].cases | self._head_runs[project].cases
            if not (paths := {id: known[id].path for id in ids if id in known and id not in seen}):
                continue
            try:
                run = tests(project, self._selection(paths, whole_files))
                seen |= {id: outcome_in(run, id, path) for id, path in paths.items()}
            except Stopped:
                seen |= dict.fromkeys(paths, Seen.FAILED)
            except Skipped:
                seen |= dict.fromkeys(paths, Seen.NOT_RUN)
        return seen

    def _selection(self, paths: dict[str, str], whole_files: bool) -> set[str]:
        """What to ask the runner for, given each test's file. Empty for the whole suite."""
        only = set(paths.values()) if whole_files or len(paths) > _MAX_IDS else set(paths)
        if self.whole_suites or "" in paths.values() or self.unitemised & paths.keys() or len(only) > _MAX_IDS:
            return set()
        return only

    @cached_property
    def _impatient(self) -> GateEnvironment:
        """The gate environment with a third of the usual time for tests, unless the user has set a limit.

        Old or emptied code may never finish, and a time-out counts as a failure.
        """
        settings = self.ctx.settings
        if not settings.limit_of("test_runner") and self.projects:
            usual = max(self.ctx.head.project_shell(project, "test_runner").timeout for project in self.projects)
            settings = settings.model_copy(update={"timeouts": settings.timeouts | {"test_runner": usual / 3}})
        return replace(self.ctx.environment, settings=settings)

    @cached_property
    def _head_runs(self) -> dict[Project, TestRun]:
        return {project: _or_empty(self.ctx.head.tests, project) for project in self.projects}

    @cached_property
    def _base_runs(self) -> dict[Project, TestRun]:
        return {project: _or_empty(self.ctx.base_tests, project) for project in self.projects}


def outcome_in(run: TestRun, id: str, path: str) -> Seen:
    if case := run.cases.get(id):
        return {"failed": Seen.FAILED, "skipped": Seen.NOT_RUN}.get(case.outcome, Seen.PASSED)
    failed = run.having("failed")
    if (failed and not run.itemised) or {path, posixpath.dirname(path) or "."} & set(failed):
        return Seen.UNLOADED
    return Seen.NOT_RUN


def _or_empty(tests: Callable[[Project], TestRun], project: Project) -> TestRun:
    """The project's test results, or an empty run if there are none. The test gate reports the reason."""
    try:
        return tests(project)
    except (Skipped, Stopped):
        return TestRun()
