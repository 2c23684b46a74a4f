"""Runtimes and tools really come from the machine or from conda-forge."""

import asyncio
import subprocess

import pytest

from blackboard.programs import fetch_package
from harness.environment.declared.description import DeclaredEnvironment, Fact
from harness.environment.runtimes.interpreters import python_for

pytestmark = pytest.mark.extended


def test_a_tool_is_fetched_from_inside_an_event_loop_as_an_agents_request_is():
    async def request():
        return fetch_package("tree")

    assert subprocess.check_output([asyncio.run(request()) / "bin/tree", "--version"]).startswith(b"tree")


def test_a_ci_that_names_a_python_too_old_for_the_hooks_gets_the_oldest_that_works():
    declared = DeclaredEnvironment(tools={"python": Fact(value="3.6", source=".travis.yml")})
    assert subprocess.check_output([python_for(declared, ">=2.7"), "--version"]).startswith(b"Python 3.7.")
