"""Plays a walk-through on one commit, with no model."""

import json
from collections.abc import Sequence
from hashlib import sha256

from pydantic import BaseModel

from gates.app.runner import AppRunner
from gates.app.wire import WireReport, check_wire
from gates.contracts.schemas.schema import Terms
from gates.core.checkout import Checkout, cached
from harness.environment.app.visit import VisitPlan

_MAX_TRAFFIC = 20  # exchanges, the last of a walk-through


class Played(BaseModel):
    """How a walk-through went. Secrets are masked in all but the screenshot."""

    started: bool = True
    failure: str = ""  # why the app did not start, or a step could not be taken
    wire: WireReport = WireReport()
    address: str = ""
    tree: str = ""
    screenshot: str = ""
    console: list[str] = []
    failed_requests: list[str] = []
    traffic: list[str] = []
    output: str = ""


def play(
    runner: AppRunner, commit: str, plan: VisitPlan, contracts: Sequence[Terms] = (), keeps_failure: bool = False
) -> Played:
    """On a clean checkout, with a new start of the app. Raises Unfinished if this machine cannot play it.

    A failure may be flaky, so it is kept only where that is asked for.
    """
    inputs = json.dumps([plan.model_dump_json(), [each.model_dump_json() for each in contracts], keeps_failure])
    with runner.environment.checkout(commit) as checkout:
        return cached(
            runner.environment.cache,
            f"walk {checkout.id} {sha256(inputs.encode()).hexdigest()[:16]}",
            Played,
            lambda: _play(runner, checkout, plan, list(contracts)),
            lambda played: keeps_failure or not (played.failure or played.wire.departures),
        )


def _play(runner: AppRunner, checkout: Checkout, plan: VisitPlan, contracts: list[Terms]) -> Played:
    from gates.contracts.tree import InterfaceTree

    visited = runner.visit(checkout, plan)
    mask = visited.mask
    if not (walk := visited.visit.walk):
        return Played(started=False, failure=f"The app did not start. {visited.start.failure}")
    tree = InterfaceTree(checkout, runner.environment.cache)
    return Played(
        failure=mask(walk.failure),
        wire=check_wire(walk.exchanges, contracts, mask, lambda: tree.traffic.routes),
        address=mask(walk.address),
        tree=mask(walk.tree),
        screenshot=walk.screenshot,
        console=list(map(mask, walk.console)),
        failed_requests=list(map(mask, walk.failed_requests)),
        traffic=list(map(mask.exchange, walk.exchanges[-_MAX_TRAFFIC:])),
        output=visited.output,
    )
