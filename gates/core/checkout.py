"""A tree that gates can read and run."""

import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel

from gates.core import time_limits
from gates.core.blobs import Blobs
from gates.core.cache import Cache as Cache
from gates.core.cache import cached as cached
from gates.core.projects import REPOSITORY, Project, detect
from gates.core.result import Finding, MissingTool, Skipped, Stopped
from gates.core.settings import TIMED, GateSettings
from gates.core.test_results import Case, Selection, TestRun
from gates.languages.base.configured import Configured
from gates.languages.base.project_shell import ProjectShell
from gates.languages.base.toolchain import Toolchain
from gates.languages.node.toolchain import NODE
from gates.suites.diagnosis import lacks_a_file, why_nothing_ran
from gates.suites.misnamed import looks_like_code
from gates.suites.preparation import prepare_for_tests
from gates.suites.test_files import candidates, holding_tests
from harness.environment.shell import Shell


class _NeededBuilds(BaseModel):
    projects: list[str] = []
    lasting: bool = True


class Checkout:
    """One commit's files, with the means to build its projects and run their tests.

    Nothing is written to disk until a gate runs a command.
    """

    def __init__(self, id: str, blobs: Blobs, shell: Callable[[], Shell], settings: GateSettings, cache: Cache) -> None:
        self.id = id  # the id of the git tree
        self.read: Callable[[str], bytes | None] = lru_cache(maxsize=64)(blobs.read)
        self.open_shell = shell
        self._blobs = blobs
        self._settings = settings
        self._cache = cache
        self.activity = ""  # the build or suite under way, shown as progress
        self.on_test_passed: Callable[[Project], None] = lambda project: None  # called from another thread
        self.select: Callable[[Project], Selection | None] = lambda project: None  # to run less than the whole suite
        self.wait_for_suite: Callable[[], None] = lambda: None  # returns once no other job is running it on this tree
        self._built: set[Project] = set()
        self._prepared: dict[str, Case] | None = None  # the preparation steps that failed; None until they have run
        self._retested: set[str] = set()
        # Why a test run gave no result, by cache key. Remembered so that a hanging suite is waited for only once.
        self._no_result: dict[str, Skipped | Stopped] = {}

    @cached_property
    def files(self) -> list[str]:
        return list(self._blobs.entries)

    @cached_property
    def file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    @cached_property
    def shell(self) -> Shell:
        return self.open_shell()

    @cached_property
    def projects(self) -> list[Project]:
        found = detect(self.files, self.read)
        # With a configured test command, the root counts as a project even if no manifest was found there.
        commanded = self._settings.command_of("test_runner") and not any(each.folder == "." for each in found)
        return [*found, REPOSITORY] if commanded else found

    @property
    def root(self) -> Path:
        return self.shell.tree

    def line(self, finding: Finding) -> bytes:
        """The source line that a finding points at."""
        return b"".join((self.read(finding.path) or b"").split(b"\n")[finding.line - 1 : finding.line]).strip()

    def members(self, project: Project) -> list[Project]:
        """The projects of the same language inside this one."""
        return [other for other in self._siblings(project) if project.contains(f"{other.folder}/")]

    def project_shell(self, project: Project, gate: str) -> ProjectShell:
        nested = [other.folder for other in self.members(project)]
        # A configured linter may rewrite files, so it gets its own workspace. Tests must see the commit as it is.
        apart = gate not in TIMED and self.tools(project, gate) is not project.toolchain
        shell = self.open_shell() if apart else self.shell
        timeout = self._settings.timeout_of(gate)
        if gate in TIMED and not self._settings.limit_of(gate):
            timeout = time_limits.limit(self._cache, f"{gate} {project}")
        return ProjectShell(shell, project.folder, self.file_set, self.read, nested, timeout, gate)

    def tools(self, project: Project, gate: str) -> Toolchain:
        """The toolchain that runs this gate for the project: the user's configured command, or else the language's."""
        command = self._settings.command_of(gate, project.folder, project.toolchain.name)
        return Configured(command) if command else project.toolchain

    def build(self, project: Project, files: list[str]) -> list[Finding]:
        """Build the project and return the errors. If it fails, build its sibling projects and try once more."""
        self._built.add(project)
        build = partial(self.tools(project, "build_check").build, self.project_shell(project, "build_check"), files)
        start = time.monotonic()
        with self._doing(f"Building {project}"):
            found = build()
            if not found:
                time_limits.record(self._cache, f"build_check {project}", time.monotonic() - start)
            return build() if found and self._build_all(self._siblings(project)) else found

    def prepare(self, project: Project) -> bool:
        """Run all that a command may need first: the project's builds, its migrations and CI's steps before the tests.

        Returns whether a build ran.
        """
        built = self._build_all([*self._needed_builds(project), project])
        self._prepare_once(project)
        return built

    def test_files(self, project: Project) -> list[str]:
        """The project's files that define tests, judged by their names and contents."""
        project_shell = self.project_shell(project, "test_runner")
        return holding_tests(project_shell, candidates(project_shell, project.toolchain.suffixes))

    def has_tests(self, project: Project) -> bool:
        """Whether it has test files, or the user has named a command for its tests."""
        return self.tools(project, "test_runner") is not project.toolchain or bool(self.test_files(project))

    def files_not_run(self, project: Project, run: TestRun) -> list[str]:
        """The files that look like tests but have no result in this run."""
        ran = {case.path for case in run.cases.values()}
        if not project.toolchain.names_test_files or "" in ran:
            return []
        project_shell = self.project_shell(project, "test_runner")
        named = candidates(project_shell, project.toolchain.suffixes)
        left = holding_tests(project_shell, (path for path in named if path not in ran))
        return [path for path in left if not looks_like_code(path, self.files, self.read)]

    def why_tests_cannot_run(self, project: Project) -> str:
        """Why none of the project's tests can run, such as a missing dependency or database.

        Empty if some test ran, if there are no tests, or if they fail only because the project's own code is wrong or
        not written yet. This runs the tests, unless their result is cached.
        """
        try:
            run = self.tests(project)
        except Stopped as cause:
            return str(cause)
        except Skipped as cause:
            # A Node project's script names its runner, so it has tests, whatever its files look like.
            lacks_its_runner = isinstance(cause, MissingTool) and project.toolchain.names_test_files
            return str(cause) if lacks_its_runner or self.has_tests(project) else ""
        if run.having("passed", "flaky") or not (files := self.test_files(project)):
            return ""
        return why_nothing_ran(self.project_shell(project, "test_runner"), run, files)

    def tests(self, project: Project, only: Collection[str] = ()) -> TestRun:
        """The results of the project's tests, from the cache if possible. Raises Skipped or Stopped if there are none.

        `only` selects test ids or test files. The result may hold other tests too, and leaves out any selected test
        that this checkout does not have.
        """
        if not only and not self._cache.get(self._key(project)):
            self.wait_for_suite()
        if not only and (selection := self.select(project)):
            return selection.completed(self.tests(project, selection.only) if selection.only else TestRun())
        only = self._selection(project, only)
        return cached(self._cache, self._key(project, only), TestRun, lambda: self._test(project, only))

    def retest(self, project: Project, only: Collection[str] = (), again: bool = False) -> TestRun:
        """The results of the tests after a second run, if any failed. Those that fail and then pass are marked flaky.

        The whole selection runs again, because a test that is broken by an earlier one would pass by itself. It runs
        on a clean checkout, so that no test finds files that the first run left. Each Checkout reruns a selection
        once, even if the failure came from the cache. `again` forces a further run.
        """
        if not only and (selection := self.select(project)):
            return selection.completed(self.retest(project, selection.only, again) if selection.only else TestRun())
        key = self._key(project, tuple(sorted(set(only))))
        run = cached(self._cache, key, TestRun, lambda: self.tests(project, only))
        has_failures = run.having("failed") or run.failed_steps
        if has_failures and (again or key not in self._retested):
            self._retested.add(key)
            run = run.after_rerun(self.run_afresh(project, only))
            self._cache[key] = run.model_dump_json()
        return run

    def run_afresh(self, project: Project, only: Collection[str] = ()) -> TestRun:
        """Run the tests on a clean checkout, whatever is cached."""
        self._start_afresh()
        return self._test(project, tuple(sorted(set(only))))

    def tests_were_stopped(self, project: Project) -> bool:
        return isinstance(self._no_result.get(self._key(project)), Stopped)

    def _selection(self, project: Project, only: Collection[str]) -> tuple[str, ...]:
        """The tests to ask for: `only`, or none (meaning all) if the whole suite is cached and `only` is not."""
        selection = tuple(sorted(set(only)))
        if selection and not self._cache.get(self._key(project, selection)) and self._cache.get(self._key(project)):
            return ()
        return selection

    def usual_command(self, project: Project, gate: str) -> str:
        """The gate's command as a person would type it in the project's folder. Empty if it has none."""
        configured = self._settings.command_of(gate, project.folder, project.toolchain.name)
        return configured or project.toolchain.usual_commands(self.project_shell(project, gate)).get(gate, "")

    def usual_seconds(self, project: Project, gate: str) -> float | None:
        """How long its build or whole suite takes, if that has been timed."""
        return time_limits.longest(self._cache, f"{gate} {project}")

    def known_tests(self, project: Project) -> TestRun | None:
        """The results of the whole suite, if it has run on this tree."""
        stored = self._cache.get(self._key(project))
        return TestRun.model_validate_json(stored) if stored else None

    def record_tests(self, project: Project, run: TestRun) -> None:
        """Take these as the results of the whole suite."""
        self._cache[self._key(project)] = run.model_dump_json()

    def _key(self, project: Project, only: tuple[str, ...] = ()) -> str:
        whole = f"tests {self.id} {self._tested(project)}"
        return f"{whole} {sha256(json.dumps(only).encode()).hexdigest()[:16]}" if only else whole

    def _tested(self, project: Project) -> Project:
        return REPOSITORY if self._settings.has_one_command("test_runner") else project

    def _test(self, project: Project, only: tuple[str, ...]) -> TestRun:
        key = self._key(project, only)
        if key in self._no_result:
            raise self._no_result[key]
        try:
            return self._test_building_on_demand(project, only)
        except (Skipped, Stopped) as cause:
            self._no_result[key] = cause
            raise

    def _test_building_on_demand(self, project: Project, only: tuple[str, ...]) -> TestRun:
        """Run the tests. If they fail as though a build's output were missing, build and run them again.

        Building is put off in this way because it can take far longer than the tests.
        """
        needed = self._needed_builds(project)
        built = self._build_target(project)
        if self.tools(built, "build_check").builds_before_tests(self.project_shell(built, "build_check")):
            needed.append(project)
        self._build_all(needed)
        run = self._run_suite(project, only)
        if not run.having("failed") and (run.cases or only or not self.has_tests(project)):
            return run
        own = [each for each in (*self._siblings(project), project) if self._may_lack_build(each, run)]
        others = [each for each in self.projects if each.toolchain is not project.toolchain and lacks_a_file(run)]
        wanted = [*others, *own]
        if not any(map(self._unbuilt, wanted)):
            return run
        self._start_afresh()
        if not self._build_all([*needed, *wanted]):
            return run
        rerun = self._run_suite(project, only)
        if len(rerun.having("passed")) > len(run.having("passed")):
            names = [str(each) for each in (*needed, *wanted)]
            self._cache[f"builds for {project}"] = _NeededBuilds(projects=names).model_dump_json()
        return rerun

    def _run_suite(self, project: Project, only: tuple[str, ...]) -> TestRun:
        tested = self._tested(project)
        doing = f"Running the tests of {project}"

        def on_progress(passed: int) -> None:
            if passed:
                self.activity = f"{doing}: {passed} passed so far"
                self.on_test_passed(project)

        tools = self.tools(tested, "test_runner")
        is_workspace = tools.names_test_files and self.members(project)
        if is_workspace and not self.test_files(project):
            raise Skipped("it has no tests but those of the projects inside it")
        with self._doing(doing):
            failed_steps = self._prepare_once(project)
            start = time.monotonic()
            project_shell = replace(self.project_shell(tested, "test_runner"), only=only, on_progress=on_progress)
            with self._time_limit_of_tests(tested):
                run = tools.test(project_shell)
        if run.having("passed") and not only:
            time_limits.record(self._cache, f"test_runner {tested}", time.monotonic() - start)
        run.failed_steps |= failed_steps
        return run

    def _time_limit_of_tests(self, project: Project) -> AbstractContextManager[None]:
        if self._settings.limit_of("test_runner"):
            return nullcontext()
        return time_limits.limit_once_known(self._cache, f"test_runner {project}")

    def _prepare_once(self, project: Project) -> dict[str, Case]:
        if self._prepared is None:
            project_shell = self.project_shell(project, "test_runner")
            generous = self._settings.timeout_of("test_runner")
            follows_ci = self.tools(project, "test_runner") is project.toolchain
            self._prepared = prepare_for_tests(
                replace(project_shell, timeout=generous), project.toolchain is NODE, follows_ci
            )
        return self._prepared

    @contextmanager
    def _doing(self, activity: str) -> Iterator[None]:
        before = self.activity
        self.activity = activity
        try:
            yield
        finally:
            self.activity = before

    def _siblings(self, project: Project) -> list[Project]:
        return [other for other in self.projects if other != project and other.toolchain is project.toolchain]

    def _needed_builds(self, project: Project) -> list[Project]:
        """The projects that had to be built before this project's tests passed on an earlier checkout."""
        stored = self._cache.get(f"builds for {project}")
        names = _NeededBuilds.model_validate_json(stored).projects if stored else []
        return [each for name in names for each in self.projects if str(each) == name]

    def _may_lack_build(self, project: Project, run: TestRun) -> bool:
        built = self._build_target(project)
        return self.tools(built, "build_check").may_lack_build(self.project_shell(built, "build_check"), run)

    def _build_all(self, projects: list[Project]) -> bool:
        """Build those that are not built yet, and return whether any was. `build_check` reports what fails."""
        any_built = False
        for project in projects:
            if self._unbuilt(project):
                with suppress(Skipped):
                    self.build(self._build_target(project), [])
                    any_built = True
        return any_built

    def _build_target(self, project: Project) -> Project:
        return REPOSITORY if self._settings.has_one_command("build_check") else project

    def _unbuilt(self, project: Project) -> bool:
        built = self._build_target(project)
        needed = self._settings.build_check and self.tools(built, "build_check").tests_need_build
        return needed and built not in self._built

    def _start_afresh(self) -> None:
        vars(self).pop("shell", None)
        self._built.clear()
        self._prepared = None
