"""Installs a tree's dependencies, and caches them by its manifests and lock files.

Every workspace and run of that repository on this machine shares the cache.
"""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from uuid import uuid4

from filelock import FileLock, Timeout

from blackboard.errors import UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from harness.egress.network import Log, unlogged
from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.declared.detection import describe_commit
from harness.environment.declared.source_tree import SourceTree
from harness.environment.host_tools import host_tools
from harness.environment.installation import Installed, Installer, InstallOrder
from harness.environment.installers import lock_files, registry, setup
from harness.environment.installers.recipe import Recipe
from harness.environment.project_environment import MODULES, PYTHON_MANIFESTS, VENVS, Environment
from harness.environment.runtimes.interpreters import python_for
from harness.environment.runtimes.package_programs import PackagePrograms
from harness.environment.runtimes.supply import ProgramSupply
from harness.git.store import Store
from harness.git.workspace import Workspace, remove_tree
from harness.sandbox.protocol import Sandbox
from harness.sandbox.settings import SandboxSettings

_FORMAT = 2  # part of each key, so an older layout is installed again and never misread
_RECORD = "installed.json"
_KEPT_DAYS = 30
_VERSION_FROM_GIT = re.compile(r"setuptools.scm|hatch.vcs|versioneer|dynamic.versioning|versioningit|source.{1,6}scm")


class Dependencies:
    def __init__(
        self,
        store: Store,
        origin: Path,
        base: str,
        sandbox: Sandbox,
        settings: SandboxSettings,
        log: Log = unlogged,
        round: str = "",
        final: bool = False,
    ) -> None:
        """`base` is the user's own commit. A failed install is retried only when `round` changes, as in a new epoch.

        `final` is for a run's final check. The files that the `setup` commands generate may depend on any source file,
        so they are then generated again from the commit that is judged.
        """
        self._final = final and bool(settings.setup)
        self._store = store
        self._origin = origin
        self._base = base
        self._settings = settings
        self._log = log
        self._installer = Installer(origin, sandbox, settings, log)
        self._round = round or uuid4().hex
        self.environment = cache(self._environment)
        self._survey = cache(self._surveyed)

    @cached_property
    def declared(self) -> DeclaredEnvironment:
        return describe_commit(self._store, self._base, self._origin, self._settings)

    def prepare(self) -> None:
        """Install the dependencies of the base commit."""
        self.environment(self._base)

    def stamp(self) -> str:
        """A cache key that changes when the user installs or removes a package, or when `setup` must be run again."""
        marks = [_mark(folder) for folder in self._survey(self._base)[0].dependency_folders()]
        return digest(repr([marks, self._regenerates()]))

    def _regenerates(self) -> bool:
        return self._final and bool(self.environment(self._base).generated)

    def following(self, workspace: Workspace, commit: str) -> Callable[[], Environment]:
        """Return a function that gives the current environment of a workspace which started at `commit`.

        The function installs again whenever the workspace's manifests have changed.
        """

        def marks() -> dict[str, object]:
            named = [file for recipe in self._survey(commit)[1] for file in recipe.state]
            return {file: _mark(workspace.root / file) for file in (*PYTHON_MANIFESTS, "package.json", *named)}

        seen = marks()

        def renew() -> Environment:
            nonlocal commit, seen
            if marks() != seen:
                commit = self._store.commit(workspace.tree(), self._base, "Work in progress")
                seen = marks()
            return self.environment(commit)

        return renew

    def with_locks_updated(self, commit: str, parent: str, message: str) -> str:
        """Return `commit`, or a replacement in which the lock files that it left stale are updated.

        An agent cannot update them itself, because it has no network.
        """
        if not any(map(lock_files.may_concern, self._store.changed(parent, commit))):
            return commit
        changed = [lock.file for lock, _ in lock_files.changed_locks(self._survey(parent)[1], self._survey(commit)[1])]
        locks = self.environment(commit).locks if changed else {}
        updated = {file: locks[file].updated for file in changed if file in locks and locks[file].updated}
        if not updated:
            return commit
        with self._store.workspace(commit) as workspace:
            for file, text in updated.items():
                (workspace.root / file).write_bytes(text.encode())
            workspace.checkpoint(updated)
            return self._store.commit(workspace.tree(), parent, message)

    @cached_property
    def _programs(self) -> ProgramSupply:
        has_node = any(file.endswith("package.json") for file in self._store.files(self._base))
        packages = PackagePrograms(self._installer.sandbox, self._settings, self._log)
        return ProgramSupply(self.declared, self._survey(self._base)[1], has_node, packages)

    def _environment(self, commit: str) -> Environment:
        environment, recipes = self._survey(commit)
        own = environment
        for recipe in recipes:
            environment = replace(environment, variables=environment.variables | recipe.variables)
            if self._user_has(recipe, own):
                if recipe.python is None:  # a Node project's scripts call the package manager, so it must be on PATH
                    environment = self._programs.with_those_of(recipe, environment)
                continue
            if commit != self._base and self._regenerates():
                recipe = replace(recipe, state=recipe.state | {".": self._store.tree_of(commit)})
            tree, installed = self._obtain(recipe, commit)
            before = self._on_base(recipe)
            if installed.failure and before != recipe:
                environment = replace(environment, problem=_problem(recipe, installed.failure))
                # Fall back on the base's dependencies, so that the agent has tools with which to fix the manifest.
                if before and not self._user_has(before, own):
                    tree, installed = self._obtain(before, self._base)
                    installed = installed.model_copy(update={"locks": {}})
            environment = self._programs.with_those_of(recipe, _with(environment, tree, installed))
        return self._programs.with_tools(environment)

    def _surveyed(self, commit: str) -> tuple[Environment, list[Recipe]]:
        """The environment that the user has installed, and the install recipes that the commit calls for."""
        files = self._store.files(commit)
        tree = SourceTree.of(self._store, commit)
        recipes = registry.recipes(tree, self.declared) if self._settings.install or self._settings.setup else []
        if self._settings.setup:
            recipes = [setup.recipe(tree, self._settings.setup, recipes)]
        return replace(Environment.discover(self._origin, files), declared=self.declared), recipes

    def _on_base(self, recipe: Recipe) -> Recipe | None:
        same = (each for each in self._survey(self._base)[1] if each.folder == recipe.folder)
        return next((each for each in same if _kind(each) == _kind(recipe)), None)

    def _user_has(self, recipe: Recipe, own: Environment) -> bool:
        """Whether the user's own .venv or node_modules can be used.

        It can while the recipe is the same as the base's.
        """
        there = any(str(PurePosixPath(recipe.folder, name)) in own.dependencies for name in _kind(recipe))
        return there and recipe.tool != "setup" and recipe == self._on_base(recipe)

    def _obtain(self, recipe: Recipe, commit: str) -> tuple[Path, Installed]:
        """Install the recipe unless it is cached, and return the install's folder and record.

        Raises UsageError if dependencies that the base needs cannot be installed. Without them, every test would seem
        to have failed before the change.
        """
        before = self._on_base(recipe)
        needed = recipe == before and not self._can_do_without(recipe)
        try:
            python = None if recipe.python is None else python_for(self.declared, recipe.python)
            order = InstallOrder(recipe, before, self._programs.for_install(recipe), self._programs.node, python)
        except UsageError as error:
            if needed:
                raise
            return Path(), Installed(failure=str(error))
        tree, installed = self._install_once(order, self._base if needed else commit, afresh=needed)
        if needed and installed.failure:
            fix = "Install them in the repository yourself, or set `setup` or `install: false` in the config."
            raise UsageError(f"{_problem(recipe, installed.failure)}\n{fix}")
        if installed.fallback and before and before != recipe and not self._user_has(before, self._survey(commit)[0]):
            # A fallback must not hide what a change broke, such as an install script.
            on_base = self._obtain(before, self._base)[1]
            if installed.fallback > on_base.fallback and not on_base.failure:
                return tree, Installed(failure=installed.first_failure)
        return tree, installed

    def _can_do_without(self, recipe: Recipe) -> bool:
        """Whether a run can go on if this recipe fails to install.

        It can for a project inside another, such as an example, and for an optional one beside the main project.
        """
        others = [other for other in self._survey(self._base)[1] if other != recipe]
        outer = [other.folder for other in others if _kind(other) == _kind(recipe)]
        is_inner = any(str(parent) in outer for parent in PurePosixPath(recipe.folder).parents)
        return is_inner or (recipe.optional and any(not other.optional for other in others))

    def _install_once(self, order: InstallOrder, commit: str, afresh: bool) -> tuple[Path, Installed]:
        recipe = order.recipe
        place = [_FORMAT, str(self._origin), self._installer.sandbox.confines, host_tools().path, recipe.folder]
        runtime = order.python.resolve() if order.python else order.node.path
        # A version that comes from git tags is fixed at install time, so the tags are part of the key.
        history = self._store.history_stamp() if _VERSION_FROM_GIT.search("".join(recipe.state.values())) else ""
        key = digest(json.dumps([*place, recipe.commands, str(runtime), recipe.state, history], sort_keys=True))
        folder = home_folder("dependencies") / key
        record = folder / _RECORD
        tree = folder / "tree"
        with FileLock(folder.with_suffix(".lock")):
            if record.exists():
                installed = Installed.model_validate_json(record.read_bytes())
                usable = all(each.exists() for each in installed.interpreters)
                if usable and (not installed.failure or (installed.tried_in == self._round and not afresh)):
                    record.touch()
                    return tree, installed
                record.unlink()
            remove_tree(folder)  # a worker may have died half-way
            self._log("DEPENDENCIES", recipe.folder, status="started", note=recipe.tool)
            with self._store.workspace(commit) as workspace:
                installed = self._installer.install(order, workspace, tree)
            if installed.failure:
                remove_tree(tree)
            installed.tried_in = self._round
            (folder / "new").write_text(installed.model_dump_json())
            (folder / "new").rename(record)
        status = "failed" if installed.failure else "ok"
        note = recipe.tool
        if installed.fallback and not installed.failure:
            note += ", in a more lenient way after the usual one failed"
        note += "".join(f", though {file} is stale" for file, lock in installed.locks.items() if lock.stale)
        self._log(
            "DEPENDENCIES", recipe.folder, status=status, note=note, error=installed.failure or installed.first_failure
        )
        _remove_unused(folder.parent)
        return tree, installed


def _kind(recipe: Recipe) -> tuple[str, ...]:
    """The names that the recipe's dependency folder may have, which tell a Node recipe from a Python one."""
    return (MODULES,) if recipe.python is None else VENVS


def _problem(recipe: Recipe, failure: str) -> str:
    where = "" if recipe.folder == "." else f" of {recipe.folder}"
    return f"The dependencies{where} could not be installed. {failure}"


def _with(environment: Environment, tree: Path, installed: Installed) -> Environment:
    return replace(
        environment,
        dependencies=environment.dependencies | {place: tree / place for place in installed.dependencies},
        generated=environment.generated | {place: tree / place for place in installed.generated},
        imports=environment.imports | installed.imports,
        interpreters=environment.interpreters + installed.interpreters,
        locks=environment.locks | installed.locks,
    )


def _mark(file: Path) -> object:
    try:
        return (status := file.lstat()).st_mtime_ns, status.st_size
    except OSError:
        return None


def _remove_unused(checkout_cache: Path) -> None:
    for record in checkout_cache.glob(f"*/{_RECORD}"):
        with suppress(Timeout, FileNotFoundError), FileLock(record.parent.with_suffix(".lock"), timeout=0):
            if record.stat().st_mtime < time.time() - _KEPT_DAYS * 24 * 3600:
                record.unlink()
                remove_tree(record.parent)
