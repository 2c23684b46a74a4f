"""Makes the description of a project's environment. Where sources differ, the first in this order wins:

the config, the CI's test jobs, compose files, devcontainer.json, version files, then manifests and locks.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath

from harness.environment.declared import conventions, services, variables, versions
from harness.environment.declared.app import declared_app
from harness.environment.declared.ci import circleci, github, gitlab, nox, steps, tox, travis
from harness.environment.declared.ci.job import Job, Step
from harness.environment.declared.compose import Compose, usual_files
from harness.environment.declared.description import CONFIG, DeclaredCommand, DeclaredEnvironment, DeclaredService, Fact
from harness.environment.declared.source_tree import SourceTree, Unreadable, listed
from harness.git.command import Git, GitError
from harness.git.store import Store
from harness.sandbox.settings import SandboxSettings

_CI_SYSTEMS = [(system.FILES, system.jobs) for system in (github, gitlab, circleci, travis)]
_PYTHON_FILES = ("pyproject.toml", "setup.py", "requirements.txt", "Pipfile", "manage.py", "tox.ini")
_DEVCONTAINERS = (".devcontainer/devcontainer.json", ".devcontainer.json")
_CLIENT = re.compile(r"psql|createdb|mysql")
_ROOT = PurePosixPath()


def describe_commit(store: Store, commit: str, origin: Path, settings: SandboxSettings) -> DeclaredEnvironment:
    """Describe the environment that `commit` declares. It must be the user's commit, and not an agent's.

    If it is a snapshot of their work tree, env files are read from their HEAD, so that no uncommitted secret is used.
    """
    tree = SourceTree.of(store, commit)
    env_files = frozenset(filter(variables.is_env_file, tree.files))
    git = Git(origin)
    # A remote worker has no copy of the user's repository.
    if (
        not env_files
        or not os.path.lexists(origin / ".git")
        or git.succeeds("merge-base", "--is-ancestor", commit, "HEAD")
    ):
        return describe(tree, settings)

    def read(path: str) -> bytes | None:
        if path not in env_files:
            return tree.read(path)
        with suppress(GitError):
            return git.raw("cat-file", "blob", f"HEAD:{path}")
        return None

    committed = git.paths("ls-tree", "-r", "--name-only", "HEAD") if git.succeeds("rev-parse", "HEAD") else []
    return describe(SourceTree(tree.files - env_files.difference(committed), cache(read)), settings)


def describe(tree: SourceTree, settings: SandboxSettings) -> DeclaredEnvironment:
    return _Detection(tree, settings).description()


class _Detection:
    def __init__(self, tree: SourceTree, settings: SandboxSettings) -> None:
        self._tree = tree
        self._settings = settings
        self._problems: list[str] = []
        self._python_folders = tree.folders_with(*_PYTHON_FILES)
        self._node_folders = tree.folders_with("package.json")
        self._folders = list(dict.fromkeys([_ROOT, *self._python_folders, *self._node_folders]))[:20]
        self._all_jobs = self._read_jobs()
        self._jobs = steps.choose(self._all_jobs)

    def description(self) -> DeclaredEnvironment:
        found, env = self._from_ci() if self._jobs else self._from_development_files()
        env |= {name: Fact(value=value, source=CONFIG) for name, value in self._settings.env.items()}
        found = services.completed(found, self._committed_env() | env)
        has_no_server = not found and self._settings.services is None
        if self._settings.services is not None:
            found = [DeclaredService(settings=each, source=CONFIG) for each in self._settings.services]
        tests = [command for job in self._jobs for command in job.tests]
        installs = [command for job in self._jobs for command in job.installs]
        migrations = [command for job in self._jobs for command in job.migrations]
        before_tests = [command for job in self._jobs for command in job.before_tests]
        if not self._jobs:
            migrations = list(conventions.migrations(self._tree))
        for database in services.extra_databases(found, self._committed_env() | env):
            if not any(database.value in each.command for each in migrations):
                migrations.insert(
                    0, DeclaredCommand(command=f"createdb {database.value} || true", source=database.source)
                )
        if not any(language == "python" for job in self._jobs for _, language in job.languages):
            before_tests += conventions.before_tests(self._tree)
            for job in list(self._tox_jobs()):
                tests += job.tests
                installs += job.installs
                env = job.env | env
        if not any(services.family(each.settings.name) in ("postgresql", "mysql", "mongodb") for each in found):
            # If the CI starts no server either, the database is a file such as SQLite's. Migrating it is then an
            # ordinary step before the tests.
            if self._jobs and has_no_server:
                before_tests += [each for each in migrations if not _CLIENT.match(each.command)]
            migrations = []
        return DeclaredEnvironment(
            tools=self._tools(),
            linters=self._linters(),
            services=found,
            env=env,
            installs=_once(installs),
            migrations=_once(migrations),
            before_tests=_once(before_tests),
            tests=_once(tests),
            app=declared_app(self._tree, self._settings.app),
            problems=list(dict.fromkeys(self._problems)),
        )

    @contextmanager
    def _reading(self, file: str, replacement: str) -> Iterator[None]:
        """Record an error in reading `file` as a problem, and go on.

        `replacement` names the settings to use instead.
        """
        advice = f"It is left out. Fix it, or set {replacement} in the config instead."
        try:
            yield
        except Unreadable as error:
            self._problems.append(f"{error}. {advice}")
        except (TypeError, AttributeError, LookupError, ValueError) as error:
            self._problems.append(
                f"{file} cannot be read: a value is not of the form that its key takes ({error}). {advice}"
            )

    def _read_jobs(self) -> list[steps.TestJob]:
        found = []
        for pattern, read_jobs in _CI_SYSTEMS:
            for file in self._tree.matching(pattern):
                with self._reading(file, "`tools`, `services`, `env` and `qa_gates.commands`"):
                    found += [steps.read_job(self._tree, job) for job in read_jobs(self._tree, file)]
        return found

    def _tox_jobs(self) -> Iterator[steps.TestJob]:
        """What tox or nox would do in each Python project."""
        for folder in self._python_folders:
            if script := tox.as_script(self._tree, folder):
                source = self._tree.present(folder, ["tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"])[0]
            else:
                script = nox.as_script(self._tree, folder)
                source = str(folder / "noxfile.py")
            with self._reading(source, "`services`, `env` and `qa_gates.commands`"):
                yield steps.read_job(self._tree, Job(source, "test", [Step(script, str(folder))]))

    def _from_ci(self) -> tuple[list[DeclaredService], dict[str, Fact]]:
        env: dict[str, Fact] = {}
        for job in self._jobs:
            env = job.env | env
        # A variable that the CI fills from a secret gets the value that a developer would start with.
        secret = {name for job in self._jobs for name in job.variable_names} - set(env) - set(self._committed_env())
        env |= {name: fact for name, fact in self._example_env().items() if name in secret}
        found = services.combined(service for job in self._jobs for service in job.services)
        # A job may use a server that its machine has, or that a step starts in a way that is not understood.
        families = {services.family(each.settings.name) for each in found}
        found += [each for each in services.of_urls(env) if services.family(each.settings.name) not in families]
        if any(not each.settings.version for each in found):
            known = {each.settings.name: each.settings.version for each in self._from_compose()[0]}
            found = [_with_version(each, known.get(each.settings.name, "")) for each in found]
        return found, env

    def _from_development_files(self) -> tuple[list[DeclaredService], dict[str, Fact]]:
        """The services and variables that the compose, devcontainer and example env files give a developer.

        This is used when the project's CI has no test job.
        """
        found, env = self._from_compose()
        for file in self._tree.present(_ROOT, _DEVCONTAINERS)[:1]:
            with self._reading(file, "`tools` and `env`"):
                for key in ("containerEnv", "remoteEnv"):
                    values = variables.read_block(self._tree.json(file).get(key))
                    env = variables.as_facts({k: v for k, v in values.items() if "${" not in v}, file) | env
        env |= self._example_env()
        committed = self._committed_env()
        env = {name: fact for name, fact in env.items() if name not in committed or fact == committed[name]}
        families = {services.family(each.settings.name) for each in found}
        implied = services.of_urls(committed | env)
        implied += [service for each in self._all_jobs if not each.job.steps for service in each.services]
        return found + [each for each in implied if services.family(each.settings.name) not in families], env

    def _example_env(self) -> dict[str, Fact]:
        """The variables of `.env.example` and its kin, in each folder that has no committed `.env`."""
        env: dict[str, Fact] = {}
        for folder in self._folders:
            if not self._tree.present(folder, [".env"]):
                for file in self._tree.present(folder, variables.EXAMPLE_FILES)[:1]:
                    env |= variables.of_example(self._tree, file)
        return env

    def _committed_env(self) -> dict[str, Fact]:
        """The variables in the committed env files. The project loads these itself, so commands are not given them."""
        env: dict[str, Fact] = {}
        for folder in self._folders:
            for file in self._tree.present(folder, [".env", *variables.TEST_FILES]):
                env |= variables.as_facts(variables.read_env_file(self._tree, file), file)
        return env

    def _from_compose(self) -> tuple[list[DeclaredService], dict[str, Fact]]:
        candidates = [usual_files(self._tree, folder) for folder in [*self._folders, PurePosixPath("docker")]]
        for file in self._tree.present(_ROOT, _DEVCONTAINERS)[:1]:
            with self._reading(file, "`tools` and `env`"):
                named = listed(self._tree.json(file).get("dockerComposeFile"))
                candidates.append([posixpath.normpath(PurePosixPath(file).parent / str(name)) for name in named])
        for files in filter(None, candidates):
            with self._reading(files[0], "`services` and `env`"):
                compose = Compose(self._tree, files)
                if found := compose.services():
                    return found, compose.env()
        return [], {}

    def _tools(self) -> dict[str, Fact]:
        tools: dict[str, Fact] = {}
        for name, fact in self._named_tools():
            used = self._python_folders if name == "python" else self._node_folders
            if used or name not in ("python", "nodejs", *versions.NODE_PACKAGE_TOOLS) or fact.source == CONFIG:
                tools.setdefault(name, fact)
        return tools

    def _named_tools(self) -> versions.Found:
        tree = self._tree
        for entry in self._settings.tools:
            name, *rest = re.split(r"(?=[=<>! ])", entry, maxsplit=1)
            yield "nodejs" if name == "node" else name, Fact(value="".join(rest).lstrip("= "), source=CONFIG)
        manifests = [each for folder in self._node_folders[:20] for each in versions.of_package_json(tree, folder)]
        # These outrank the CI, as a pinned package manager refuses to run at another version.
        yield from (each for each in manifests if each[0] != "nodejs")
        for each in self._jobs:
            yield from ((name, Fact(value=wanted, source=each.job.source)) for name, wanted in each.job.tools.items())
        for file in tree.present(_ROOT, _DEVCONTAINERS)[:1]:
            with self._reading(file, "`tools` and `env`"):
                yield from versions.of_devcontainer(tree, file)
        for folder in self._folders:
            yield from versions.of_version_files(tree, folder)
        yield from manifests
        yield from conventions.tools(tree)
        for folder in self._python_folders[:20]:
            if fact := versions.required_python(tree, folder):
                yield "python", fact
        for folder in self._folders:
            yield from versions.of_deployment(tree, folder)

    def _linters(self) -> dict[str, Fact]:
        with self._reading(".pre-commit-config.yaml", "`qa_gates.commands.lint`"):
            if self._python_folders and (ruff := versions.pinned_ruff(self._tree, self._python_folders)):
                return {"ruff": ruff}
        return {}


def _with_version(service: DeclaredService, version: str) -> DeclaredService:
    settings = service.settings.model_copy(update={"version": service.settings.version or version})
    return service.model_copy(update={"settings": settings})


def _once(commands: list[DeclaredCommand]) -> list[DeclaredCommand]:
    return list(dict.fromkeys(commands))
