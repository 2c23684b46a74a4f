from contextlib import ExitStack

import pytest

from harness import AgentPolicy, open_harness


@pytest.fixture
def agent_workspace(project):
    """Opens a harness on a workspace of the project's HEAD."""
    with ExitStack() as stack:

        def open_agent_harness(scope=("**",), sandbox="bwrap", approve=None, **policy):
            opened = open_harness(project.root, AgentPolicy(**policy), scope=scope, sandbox=sandbox, approve=approve)
            return stack.enter_context(opened)

        yield open_agent_harness
