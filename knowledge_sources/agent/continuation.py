"""One task, one conversation: the planner's conversation goes on as the first attempt at the plan's only task.

The attempt is still a job of its own, under its agent's scope, policy and budget. It takes over the messages and the
list of tools, so that nothing is read twice and the provider's cache holds.
"""

from pydantic import BaseModel

from blackboard.model.run import Attempt
from blackboard.store.journal import recorded_steps
from knowledge_sources.agent.llm.messages import Message, ToolCall, ToolSpec
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import PLANNER, TESTER

FIRST_PLAN = "plan-1"  # the planner's first job


class EndedConversation(BaseModel):
    messages: list[Message]  # from the system prompt to the last result before the ending call
    tools: list[ToolSpec]
    ending: ToolCall  # which has no result yet
    further_calls: list[ToolCall]  # after it, in the same reply
    cut_off: bool  # whether that reply was


def may_follow_planner(work: Work, agent: str) -> bool:
    """Whether this agent has the planner's model and instructions, and may read all that the planner may."""
    own = work.settings.agent(agent)
    planner = work.settings.agent(PLANNER)
    if agent == TESTER or own.is_program or own.is_small:  # The test agent writes its tests without seeing the code.
        return False
    reads_the_same = work.policy.of(agent).filesystem.deny == work.policy.of(PLANNER).filesystem.deny
    return reads_the_same and own.model_copy(update={"description": planner.description}) == planner


def goes_on_from_plan(work: Work, attempt: Attempt) -> bool:
    is_only_attempt = work.run.plans == 1 and attempt.number == 1 and len(work.board.tree().tasks) == 1
    return is_only_attempt and may_follow_planner(work, attempt.agent) and planning_conversation(work) is not None


def planning_conversation(work: Work) -> EndedConversation | None:
    """The conversation that the first planner left. None if it was not told that it may go on."""
    left = [step for step in recorded_steps(work.board, FIRST_PLAN) if step["kind"] == EndedConversation.__name__]
    return EndedConversation.model_validate(left[-1]["value"]) if left else None
