import json
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest

from gates.core.result import GateResult
from gates.core.settings import GateSettings
from gates.pipeline import run_gates
from gates.worktree import worktree_context
from harness.environment.declared.description import DeclaredCommand, DeclaredEnvironment
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox


@pytest.fixture
def gates(project):
    """Runs the gates on the project's work tree, by default against HEAD. Gives the results by name.

    `context` sets fields of the gates' context, as a run would.
    """

    def run(*only, base="HEAD", sandbox="none", context=None, remember=None, **settings):
        repository = Repository(project.root)
        commit = base and repository.resolve(base)
        with worktree_context(repository, commit, GateSettings(**settings), open_sandbox(sandbox), remember) as ctx:
            vars(ctx).update(context or {})
            return {result.name: result for result in run_gates(ctx, only or None)}

    return run


@pytest.fixture
def gate(gates):
    """The result of one gate."""
    return lambda name, **options: gates(name, **options)[name]


@pytest.fixture
def checkout(project):
    """Opens the project's work tree as gates see it. Its CI is taken to declare what `declared` holds."""
    with ExitStack() as stack:

        def open_checkout(sandbox="none", cache=None, declared=None, **settings):
            repository = Repository(project.root)
            context = worktree_context(repository, None, GateSettings(**settings), open_sandbox(sandbox))
            head = stack.enter_context(context).head
            if cache is not None:
                head._cache = cache
            if declared:
                commands = {
                    kind: [DeclaredCommand(command=command, source="ci.yml") for command in listed]
                    for kind, listed in declared.items()
                }
                head.shell.environment = replace(head.shell.environment, declared=DeclaredEnvironment(**commands))
            return head

        yield open_checkout


@pytest.fixture
def command(project, maestro):
    """The same as `gates`, through the real command."""

    def run(*only, base="HEAD", sandbox="none", **settings):
        config = maestro.home / "config.yaml"
        config.write_text(json.dumps({"qa_gates": settings}))
        flags = ["--config", config, "--sandbox", sandbox]
        if base:
            flags += ["--base", base]
        if only:
            flags += ["--only", ",".join(only)]
        ran = maestro("gates", "--repo", project.root, "--json", *flags)
        results = {each["name"]: GateResult(**each) for each in ran.json["gates"]}
        blocked = any(result.blocks for result in results.values())
        assert (ran.code, ran.json["passed"]) == (int(blocked), not blocked), ran
        return results

    return run


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    tools = {"typescript": "5", "eslint": "9", "vitest": "3"}
    (folder / "package.json").write_text(json.dumps({"devDependencies": tools}))
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--legacy-peer-deps"], cwd=folder, check=True)
    return folder / "node_modules"
