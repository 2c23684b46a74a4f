"""One suite of checks for every installer, with the real program and this machine's package indexes."""

import json

import pytest

from harness.environment.dependencies import Dependencies
from harness.environment.shell import Shell
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import SandboxSettings
from tests.kit import needs

pytestmark = needs("npm")

PYPROJECT = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = [{}]\n'
NOT_A_PACKAGE = "[tool.poetry]\npackage-mode = false\n[tool.pdm]\ndistribution = false\n"
NODE = (
    "package.json",
    json.dumps({"name": "mine", "dependencies": {"is-number": "7.0.0"}}),
    json.dumps({"name": "mine", "scripts": {"show": "node show.js"}, "dependencies": {"ms": "2.1.2"}}),
    "{} run show",
    "2.1.2",
)
IMPORT = "python -c 'import six; print(six.__version__)'"
PYTHON = (
    "pyproject.toml",
    PYPROJECT.format("") + NOT_A_PACKAGE,
    PYPROJECT.format('"six==1.16.0"') + NOT_A_PACKAGE,
    f"{{}} run {IMPORT}",
    "1.16.0",
)
PIPFILE = ("Pipfile", "[packages]\n", '[packages]\nsix = "==1.16.0"\n', f"{{}} run {IMPORT}", "1.16.0")
PDM_LOCK = '[metadata]\ngroups = ["default"]\nlock_version = "4.5.0"\n[[metadata.targets]]\nrequires_python = ">=3.9"\n'
POETRY_LOCK = 'package = []\n[metadata]\nlock-version = "2.1"\npython-versions = ">=3.9"\ncontent-hash = "0"\n'
PIPENV_LOCK = '{"_meta": {"hash": {"sha256": "0"}, "requires": {}, "sources": []}, "default": {}, "develop": {}}'
INSTALLERS = {
    "npm": ("package-lock.json", '{"lockfileVersion": 3, "packages": {}}', NODE),
    "yarn 1": ("yarn.lock", "# yarn lockfile v1\n", NODE),
    "yarn 4": ("yarn.lock", "__metadata:\n  version: 8\n", NODE),
    "pnpm": ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n", NODE),
    "bun": ("bun.lock", '{"lockfileVersion": 1, "workspaces": {"": {}}, "packages": {}}', NODE),
    "uv": ("uv.lock", 'version = 1\nrequires-python = ">=3.9"\n', PYTHON),
    "poetry": ("poetry.lock", POETRY_LOCK, PYTHON),
    "pdm": ("pdm.lock", PDM_LOCK, PYTHON),
    "pipenv": ("Pipfile.lock", PIPENV_LOCK, PIPFILE),
}


@pytest.fixture
def repository(project, tmp_path):
    store = Store(tmp_path)
    Repository(project.root).lend_objects(store)

    def commit(files):
        return project.commit(files).git("rev-parse", "HEAD").strip()

    def dependencies(base, log):
        def note(action_type, target, status="", **_):
            if status == "started":
                log.append(target)

        return Dependencies(store, project.root, base, open_sandbox("bwrap"), SandboxSettings(), note)

    def output(environment, commit, command):
        with store.workspace(commit) as workspace:
            return Shell.on(workspace, open_sandbox("bwrap"), environment).run(command, timeout=300).output

    return commit, dependencies, output


@pytest.mark.parametrize("name", INSTALLERS)
def test_the_lock_is_updated_then_installed_from_and_only_once(name, repository):
    commit, dependencies, output = repository
    lock, empty, (manifest, old, new, command, version) = INSTALLERS[name]
    base = commit({manifest: old, lock: empty, "show.js": "console.log(require('ms/package.json').version)"})
    stale = commit({manifest: new})
    first = dependencies(base, [])
    assert not first.environment(stale).problem, first.environment(stale).problem
    assert first.environment(stale).locks[lock].stale
    updated = first.with_locks_updated(stale, base, "Change")
    assert not first.environment(updated).locks[lock].stale

    installs = []
    environment = dependencies(updated, installs).environment(updated)
    assert version in output(environment, updated, command.format(name.split()[0])).splitlines()
    assert installs == []


def test_the_declared_python_node_and_linter_are_supplied(repository):
    commit, dependencies, output = repository
    hooks = "repos: [{repo: 'https://example.com/ruff-pre-commit', rev: v0.2.1}]"
    files = {".python-version": "3.9", ".nvmrc": "18", ".pre-commit-config.yaml": hooks}
    base = commit(files | {"pyproject.toml": PYPROJECT.format(""), "package.json": "{}"})
    said = output(
        dependencies(base, []).environment(base), base, "python -V; node -v; ruff --version; pytest --version"
    )
    assert all(version in said for version in ("Python 3.9.", "v18.", "ruff 0.2.1", "pytest 8.")), said


@pytest.mark.parametrize(
    ("python", "setup"),
    [
        ("3.11", "import pkg_resources\nfrom setuptools import setup\nsetup(name='old', py_modules=['old'])"),
        ("3.9", "from setuptools import setup\nsetup(name='old', py_modules=['old'], use_2to3=True)"),
        ("3.9", "from setuptools import Feature, setup\nsetup(name='old', py_modules=['old'])"),
    ],
    ids=["pkg_resources", "2to3", "Feature"],
)
def test_an_old_package_is_built_with_the_setuptools_that_it_needs(python, setup, repository):
    commit, dependencies, output = repository
    package = {"vendor/old/setup.py": setup, "vendor/old/old.py": "print('built')"}
    base = commit(package | {".python-version": python, "requirements.txt": "./vendor/old\n"})
    assert output(dependencies(base, []).environment(base), base, "python -c 'import old'") == "built\n"
