"""The walk-throughs that hold in a run, and the playing of one."""

from collections.abc import Sequence
from functools import partial

import yaml
from pydantic import TypeAdapter

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Criterion, Requirement, RequirementTree
from blackboard.model.run import Inspection
from blackboard.model.walk_through import Step
from gates.app.runner import AppRunner
from gates.app.walk_through import Played, play
from gates.checks.proof.runner import Check
from gates.contracts.schemas.schema import Terms
from gates.core.result import Unfinished
from harness.environment.app.visit import VisitPlan
from knowledge_sources.app.readiness import readiness
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.acceptance import ruling_against

BROWSE = "browse"
"""The source of a walk-through's failures."""


def steps_in_force(work: Work, requirement: Requirement, criterion: Criterion) -> list[Step]:
    """Its steps, or those that the critic has put in their place. That may be none."""
    if not (ruling := ruling_against(work, requirement, criterion.title)):
        return criterion.browse
    try:
        return TypeAdapter(list[Step]).validate_python(yaml.safe_load(ruling.replacement))
    except (ValueError, yaml.YAMLError):
        return []


def walks_in_force(work: Work, tree: RequirementTree) -> dict[str, list[Step]]:
    """The steps of each walk-through, by its title."""
    return {each.title: steps_in_force(work, node, each) for node in tree for each in node.walk_throughs}


def proving_walks(work: Work, tree: RequirementTree, inspection: Inspection) -> dict[str, Check]:
    """Those that this inspection found met, as proof takes them. Any may prove any task, as all go through one app."""
    met = {each.criterion for each in inspection.evidence if each.met and each.walk}
    walks = walks_in_force(work, tree) if met else {}
    return {title: partial(passes, work, steps) for title, steps in walks.items() if title in met}


def passes(work: Work, steps: list[Step], commit: str) -> bool:
    try:
        return not play_on(work, commit, plan_of(steps, looks=False)).failure
    except Unfinished as cause:  # That must not be taken for a failure of the code.
        raise UsageError(f"A walk-through cannot be run: {cause}\nFix that, then `maestro resume`.") from cause


def plan_of(steps: list[Step], looks: bool = True) -> VisitPlan:
    return VisitPlan(steps=[step.as_written() for step in steps], looks=looks)


def terms_of(contracts: Sequence[Contract]) -> list[Terms]:
    return [Terms.model_validate(each.terms(None)) for each in contracts if each.interface.get("endpoints")]


def play_on(
    work: Work, commit: str, plan: VisitPlan, contracts: Sequence[Contract] = (), keeps_failure: bool = False
) -> Played:
    """Raises Unfinished if the run has no app, or this machine no browser."""
    found = readiness(work)
    if not (app := work.gate_environment.app) or not found.can_browse:
        raise Unfinished(found.no_app or found.no_browser)
    return play(AppRunner(work.gate_environment, app), commit, plan, terms_of(contracts), keeps_failure)
