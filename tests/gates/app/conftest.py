from contextlib import ExitStack
from dataclasses import replace

import pytest

from gates.core.settings import GateSettings
from gates.worktree import worktree_context
from harness.environment.declared.app import declared_app
from harness.environment.declared.source_tree import SourceTree
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import AppSettings
from tests.web_shop import APP


@pytest.fixture
def with_app(project):
    """The gates' context for the work tree against HEAD, as a run makes it for a merged tree."""
    with ExitStack() as stack:

        def open_context(contracts=(), sandbox="bwrap", **app):
            repository = Repository(project.root)
            opened = worktree_context(repository, repository.head(), GateSettings(), open_sandbox(sandbox))
            ctx = stack.enter_context(opened)
            declared = declared_app(SourceTree(frozenset(), {}.get), AppSettings(**APP | app))
            environment = replace(ctx.environment, app=declared)
            return replace(ctx, environment=environment, contracts=list(contracts), test_everywhere=True)

        yield open_context
