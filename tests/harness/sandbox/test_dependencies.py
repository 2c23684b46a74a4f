"""Real pip, uv and npm, against an index that the test serves over TLS."""

import json
import os
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from blackboard.errors import UsageError
from harness.environment.default_python import site_packages
from harness.environment.dependencies import Dependencies
from harness.environment.shell import Shell
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import SandboxSettings
from tests.harness.sandbox import packages
from tests.harness.sandbox.engines import ENGINES
from tests.kit import needs, task, writes

pytestmark = needs("openssl", "npm")

PYPROJECT = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["left"]\n'
EDITABLE = {
    "pyproject.toml": PYPROJECT + '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": packages.BACKEND,
    "lib/mine/__init__.py": "N = 1\n",
    ".gitignore": "_version.py\n",
}
WORKSPACES = {
    "web/package.json": json.dumps({"workspaces": ["packages/*"], "dependencies": {"right": "1"}}),
    "web/packages/own/package.json": json.dumps({"name": "@web/own", "version": "1.0.0"}),
    "web/packages/own/index.js": "module.exports = 1;\n",
}


@pytest.fixture
def index(serve, tmp_path, monkeypatch):
    """The user has set pip and npm to use it, and to trust its certificate."""
    server = serve(tls_in=tmp_path)
    server.pages |= packages.pages(server.url, ["left", "right"])
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_", "SSL_CERT", "REQUESTS_CA", "CURL_CA", "NODE_EXTRA")):
            monkeypatch.delenv(name)
    (tmp_path / "npmrc").write_text(f"registry={server.url}/npm/\ncafile={server.certificate}\n")
    settings = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"{server.url.replace('//', '//me:index-password@')}/simple",
        "PIP_CERT": server.certificate,
        "NPM_CONFIG_USERCONFIG": tmp_path / "npmrc",
        "XDG_CONFIG_HOME": tmp_path,
        "XDG_CONFIG_DIRS": tmp_path,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",  # for uv
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    return server


class Desk:
    """The project's HEAD as a run's base."""

    def __init__(self, project, folder, stack, kind, settings):
        repository, self.store, self.stack = Repository(project.root), Store(folder), stack
        self.base, self.sandbox, self.log = repository.head(), open_sandbox(kind), []
        self.store.add_base(self.base, repository.git.pack_without_history(self.base))
        self.worker = lambda: Dependencies(
            self.store, project.root, self.base, self.sandbox, SandboxSettings(**settings), self.note, "round"
        )

    def note(self, action_type, target, status, note="", **_):
        if action_type == "DEPENDENCIES" and status != "started":
            self.log.append((note, target, status))

    def shell(self, commit=None):
        self.workspace = self.stack.enter_context(self.store.workspace(commit or self.base))
        return Shell.on(self.workspace, self.sandbox, self.worker().environment(commit or self.base))

    def change(self, files):
        for path, text in files.items():
            (self.workspace.root / path).write_text(text)
        self.workspace.checkpoint(files)
        return self.store.commit(self.workspace.tree(), self.base, "Change")


@pytest.fixture
def open_agent_harness(project, tmp_path):
    with ExitStack() as stack:
        yield lambda kind="bwrap", **settings: Desk(project, tmp_path, stack, kind, settings)


def said(shell, command):
    return shell.run(command, timeout=120).output


@pytest.mark.parametrize("engine", [*ENGINES, "none"], indirect=True)
def test_dependencies_are_installed_once_and_each_workspace_imports_its_own_code(
    engine, index, project, open_agent_harness
):
    project.commit(EDITABLE | WORKSPACES)
    agent_workspace = open_agent_harness(engine)
    with ThreadPoolExecutor() as workers:
        list(workers.map(lambda _: agent_workspace.worker().prepare(), range(3)))
    shell = agent_workspace.shell()
    agent_workspace.change({"lib/mine/__init__.py": "N = 2\n", "web/packages/own/index.js": "module.exports = 2;\n"})
    python = "left && python -c 'import mine._version; print(mine.N)'"
    node = "cd web && touch node_modules/.cache && node -p \"require('right') + require('@web/own')\""
    assert said(shell, f"{python} && {node}") == "left\n2\nright2\n"
    assert sorted(agent_workspace.log) == [("npm", "web", "ok"), ("pip", ".", "ok")]
    assert agent_workspace.workspace.touched() == [] and project.git("status", "--porcelain", "--ignored") == ""
    if engine != "none":
        folders = ".venv web/node_modules/right web/node_modules/.vite-temp"
        assert said(shell, f"for f in {folders}; do [ -w $f ] && echo $f; done") == "web/node_modules/.vite-temp\n"


def test_a_uv_project_is_installed_by_uv(index, project, open_agent_harness):
    lock = 'version = 1\nrequires-python = ">=3.9"\n'
    project.commit({"api/pyproject.toml": f'{PYPROJECT}[dependency-groups]\ntest = ["right"]\n', "api/uv.lock": lock})
    agent_workspace = open_agent_harness()
    agent_workspace.worker().prepare()
    assert said(agent_workspace.shell(), "left && right") == "left\nright\n" and agent_workspace.log == [
        ("uv, though api/uv.lock is stale", "api", "ok")
    ]


def test_the_users_venv_serves_until_an_agent_adds_a_dependency(index, project, open_agent_harness):
    project.commit({"pyproject.toml": PYPROJECT, ".gitignore": ".venv\n"})
    venv.create(project.root / ".venv", symlinks=True)
    (site_packages(project.root / ".venv") / "left.py").write_text("print('theirs')")
    agent_workspace = open_agent_harness()
    shell = agent_workspace.shell()
    shell.renew = agent_workspace.worker().following(agent_workspace.workspace, agent_workspace.base)
    agent_workspace.change({"pyproject.toml": f"{PYPROJECT}[tool.ruff]\nline-length = 99\n"})
    assert said(shell, "python -m left") == "theirs\n" and not index.seen
    agent_workspace.change({"pyproject.toml": PYPROJECT.replace('"left"', '"left", "right"')})
    assert said(shell, "left && right") == "left\nright\n"

    broken = agent_workspace.change({"pyproject.toml": PYPROJECT.replace('"left"', '"left", "invented"')})
    output = said(shell, "python -m left")
    assert output.startswith("theirs\n") and "No matching distribution found for invented" in output
    for_gates = agent_workspace.shell(broken).run("true", timeout=120)
    assert not for_gates.ok and "could not be installed" in for_gates.stopped
    assert agent_workspace.log == [("pip", ".", "ok"), ("pip", ".", "failed")]


def test_a_host_is_reached_if_the_users_commit_names_it_and_not_if_an_agents_does(
    index, serve, project, open_agent_harness
):
    theirs, agents = serve(), serve()
    theirs.pages |= packages.pages(theirs.url, ["inside"])
    project.commit({"requirements.txt": f"--extra-index-url {theirs.url}/simple\ninside\n"})
    agent_workspace = open_agent_harness()
    assert said(agent_workspace.shell(), "inside") == "inside\n"
    changed = agent_workspace.change({"requirements.txt": f"{agents.url}/files/left-1-py3-none-any.whl\n"})
    assert agent_workspace.worker().environment(changed).problem and not agents.seen


def test_setup_runs_confined_and_what_it_makes_is_shared(index, project, open_agent_harness, tmp_path, monkeypatch):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "file").write_text("canary")
    monkeypatch.setenv("NAMED", "named")
    monkeypatch.setenv("OTHER", "canary")
    script = f"mkdir made; echo $NAMED $OTHER > made/out; cat {tmp_path}/outside/file >> made/out"
    links = f"ln -s {tmp_path}/outside node_modules; ln -s {tmp_path}/outside/file .venv/bin/python -f"
    project.commit({"prepare.sh": f"{script}\n{links}\n", ".gitignore": "made\n", "a.py": ""})
    agent_workspace = open_agent_harness(setup=["pip install left", "sh ./prepare.sh"], setup_env=["NAMED"])
    shell = agent_workspace.shell()
    output = said(shell, f"cat made/out; ls .venv/bin/left; cat node_modules/file {tmp_path}/outside/file 2>/dev/null")
    assert output == "named\n.venv/bin/left\n"
    assert (
        not agent_workspace.worker().environment(agent_workspace.change({"a.py": "A = 1\n"})).problem
        and len(agent_workspace.log) == 1
    )


def test_a_failed_install_of_the_base_stops_the_run_and_hides_passwords(index, project, open_agent_harness):
    project.commit({"a.py": ""})
    with pytest.raises(UsageError, match=r"(?s)exit code 3.*me:\[password 1\]@.*Install them in the repository"):
        open_agent_harness(setup=["echo $PIP_INDEX_URL; exit 3"]).worker().prepare()


@pytest.mark.parametrize("kind", ["bwrap", "none"])
def test_what_the_user_installed_from_the_repository_never_hides_a_workspaces_code(kind, project, open_agent_harness):
    project.commit({"lib/linked.py": "N = 1\n", "app/copied.py": "N = 1\n", "package.json": "{}", "own/index.js": ""})
    venv.create(project.root / ".venv", symlinks=True)
    site = site_packages(project.root / ".venv").relative_to(project.root)
    origin = json.dumps({"url": (project.root / "app").as_uri(), "dir_info": {}})
    project.write({f"{site}/a.pth": f"{project.root}/lib", f"{site}/copied.py": "N = 1\n"})
    project.write({f"{site}/copied-1.dist-info/direct_url.json": origin})
    project.write({"node_modules/vite/index.js": "module.exports = require('own');"})
    (project.root / "node_modules/own").symlink_to("../own")
    agent_workspace = open_agent_harness(kind)
    shell = agent_workspace.shell()
    agent_workspace.change(
        {"lib/linked.py": "N = 2\n", "app/copied.py": "N = 2\n", "own/index.js": "module.exports = 2;"}
    )
    python = "python -c 'import linked, copied; print(linked.N, copied.N)'"
    assert said(shell, f"{python}; mkdir node_modules/.vite-temp && node -p \"require('own')\"") == "2 2\n2\n"
    assert (
        said(shell, "ls node_modules/vite/") == "index.js\n" and not (project.root / "node_modules/.vite-temp").exists()
    )


@pytest.mark.parametrize("sandbox", ["none", "bwrap"])
def test_gates_alone_install_only_when_asked_and_leave_the_tree_as_it_was(index, project, maestro, sandbox):
    project.commit({"requirements.txt": "left\n", "test_it.py": "import left\n\n\ndef test_it():\n    assert left\n"})
    flags = ["gates", "--repo", project.root, "--sandbox", sandbox]
    assert (ran := maestro(*flags)).code == 1 and "try --install" in ran.out, ran
    assert (ran := maestro(*flags, "--install")).code == 0 and "1 passed" in ran.out, ran
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_a_run_installs_and_passes_its_gates_with_no_config_and_tests_import_the_projects_own_gates_package(
    index, project, maestro
):
    test = "import left\nfrom controller import NAME\nfrom gates import WIDTH\n\n\ndef test_width():\n"
    node_test = (
        "require('node:test')('right', () => require('node:assert').equal(require('right'), require('./name')));"
    )
    project.commit(
        {
            "requirements.txt": "left\n",
            "controller/__init__.py": "NAME = 'theirs'\n",
            "gates/__init__.py": "WIDTH = 1\n",
            "tests/test_gates.py": f"{test}    assert (NAME, WIDTH, left.__name__) == ('theirs', 2, 'left')\n",
            "web/package.json": json.dumps({"scripts": {"test": "node --test"}, "dependencies": {"right": "1"}}),
            "web/name.js": "module.exports = 'wrong';\n",
            "web/name.test.js": node_test,
        }
    )
    agent = writes({"gates/__init__.py": "WIDTH = 2\n", "web/name.js": "module.exports = 'right';\n"})
    ran = maestro.run(project, [task()], agents={"backend_agent": agent})
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
    assert "installed the dependencies of web with npm" in ran.err and "CONNECT" not in ran.err
    installs = [(event.note, event.target) for event in maestro.events("DEPENDENCIES") if event.status == "ok"]
    assert installs == [("pip", "."), ("npm", "web")]
    assert {event.target for event in maestro.events("NETWORK_REQUEST")} == {f"localhost:{index.port}"}


def test_the_lock_follows_a_dependency_that_an_agent_adds_and_names_no_mirror(index, project, maestro):
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"left": "1"}}
    locked = {"": {"dependencies": {"left": "1"}}, "node_modules/left": {"version": "1.0.0"}}
    project.commit(
        {
            "package.json": json.dumps(manifest),
            "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": locked}, indent=2),
            "name.js": "module.exports = () => require('left');\n",
            "name.test.js": "const name = require('./name');\n"
            "require('node:test')('name', () => require('node:assert').equal(name(), 'right'));",
        }
    )
    change = {
        "package.json": json.dumps(manifest | {"dependencies": {"left": "1", "right": "1"}}),
        "name.js": "module.exports = () => require('right');\n",
    }
    ran = maestro.run(project, [task()], agents={"backend_agent": writes(change)})
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
    lock = project.on(ran.json["branch"], "package-lock.json")
    assert "node_modules/right" in json.loads(lock)["packages"] and "localhost" not in lock

    flags = ["gates", "--repo", project.root, "--base", "HEAD", "--only", "lock_files", "--sandbox", "bwrap"]
    project.write(change)
    for more in ([], ["--install"]):
        ran = maestro(*flags, *more)
        assert ran.code == 1 and "Run `npm install`" in ran.out, ran
    project.write({"package-lock.json": lock})
    ran = maestro(*flags, "--install")
    assert ran.code == 0 and "1 lock file" in ran.out, ran
