"""Brings a project's environment up and runs its tests, for `doctor --tests`."""

import time
from dataclasses import dataclass, replace

from gates.core.progress import showing_progress
from gates.core.result import GateResult
from gates.pipeline import run_gates
from gates.worktree import worktree_context
from harness.environment.progress import print_progress
from harness.git.repository import Repository
from harness.policy.gate_network import hosts_for_gates
from harness.policy.settings import Policy
from harness.sandbox.registry import open_sandbox
from knowledge_sources.settings import Settings


@dataclass(frozen=True)
class SuiteTrial:
    result: GateResult
    installed: list[str]  # what had to be installed first: folders and programs
    seconds: float  # of the test gate alone
    tested: bool  # whether any test passed


def try_suite(repository: Repository, settings: Settings, policy: Policy) -> SuiteTrial:
    """Runs the test gate on the work tree, with no cached result."""
    installed = []

    def log(action_type: str, target: str, **fields: str) -> None:
        if fields.get("status") == "started":
            installed.append(target)
        print_progress(action_type, target, **fields)

    sandbox = open_sandbox(settings.sandbox, settings.limits)
    hosts = hosts_for_gates(policy, settings.executors(policy))
    with worktree_context(repository, None, settings.qa_gates, sandbox, install=settings, hosts=hosts, log=log) as ctx:
        against_itself = replace(ctx, base=ctx.head, test_everywhere=True)  # no failure is new, so none is run again
        start = time.monotonic()
        with showing_progress(ctx):
            [result] = run_gates(against_itself, ["test_runner"])
        seconds = time.monotonic() - start
    counts = result.tests
    is_itemised = bool(counts and counts.passed + counts.failed + counts.skipped)
    tested = bool(counts and counts.passed) if is_itemised else result.status == "passed" and not result.known
    return SuiteTrial(result, installed, round(seconds, 2), tested)
