"""What the planner is shown of the interfaces that a repository has already."""

from blackboard.contracts import Contract
from harness.actions import Harness
from knowledge_sources.prompting import render
from knowledge_sources.work import Work


def existing_interfaces(work: Work, harness: Harness) -> str:
    return "\n\n".join(render("contract", contract=contract) for contract in work.board.all(Contract))
