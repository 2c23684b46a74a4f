"""The agent loop: a model and its tools take turns until a tool ends the job."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from blackboard.model.events import digest
from harness.budget import AgentStopped, BudgetTracker
from knowledge_sources.agent.continuation import EndedConversation, planning_conversation
from knowledge_sources.agent.llm.messages import NEWS, Message, Reply, ToolCall, ToolSpec
from knowledge_sources.agent.llm.model import Model
from knowledge_sources.agent.program_answers import answer_by_program
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work

_IDLE_REPLIES = 5  # in a row, with no tool call


class Opening(BaseModel):
    system: str
    task: str
    all_files: list[str] | None = None  # if it shows the content of every file in the repository
    named_files: list[str] = []  # that the task names
    scope: list[str] = []
    told: list[str] = []  # the notes in it, which are no news later
    may_go_on: bool = False  # a later job may take this conversation over
    goes_on: bool = False  # it takes over the planner's, and `task` is the result of its last call


class PlannedAgain(AgentStopped):
    """The model called the planner's ending again, in a conversation that had gone on from there."""


def converse(
    work: Work,
    budget_tracker: BudgetTracker,
    toolbox: Toolbox,
    open_with: Callable[[], Opening],
    later_tools: Sequence[ToolSpec] = (),
) -> dict[str, Any]:
    """Returns what the ending tool was given. Raises AgentStopped if the agent must be stopped first.

    `later_tools` are those of a job that may take the conversation over. The model is shown them from the start.
    """
    opening = work.journal.step(Opening, open_with)
    agent = work.settings.agent(work.job.source)
    if agent.is_program:
        return answer_by_program(work, budget_tracker, toolbox, f"{opening.system}\n\n{opening.task}")

    files = None if opening.all_files is None else opening.all_files + opening.named_files
    model = Model(work, budget_tracker, files, opening.scope)
    earlier = planning_conversation(work) if opening.goes_on else None
    shown = [opening.task, *(message.content for message in (earlier.messages if earlier else []))]
    toolbox.told.update(map(digest, [*opening.told, *"\n".join(shown).splitlines()]))
    toolbox.withhold(agent.without_tools)
    if earlier:
        toolbox.show_first(earlier.tools)
    elif opening.may_go_on:
        toolbox.show_first([*toolbox.specs(), *(spec for spec in later_tools if spec.name not in agent.without_tools)])
    work.journal.tell("Tools", "\n".join(spec.model_dump_json() for spec in toolbox.specs()))

    taken_over = _take_over(earlier, opening, toolbox) if earlier else []
    history: list[Message] = []  # up to the ending call

    def respond(messages: list[Message]) -> Reply:
        history[:] = [messages[0], *taken_over, *messages[1:]]
        reply = model.reply(toolbox.with_images(history), toolbox.specs(), toolbox.circling)
        if earlier and any(call.name == earlier.ending.name for call in reply.calls):
            raise PlannedAgain("it planned again")
        history.append(reply.as_message())
        toolbox.begin_reply()
        return reply

    def perform(call: ToolCall, cut_off: bool) -> str:
        text = toolbox.call(call, cut_off)
        if toolbox.result is None:
            history.append(_result_of(call, text))
        return text

    from knowledge_sources.agent.llm.autogen import Assistant

    assistant = Assistant(opening.system, respond, perform)
    said = "" if earlier else opening.task
    idle = 0
    while toolbox.result is None:
        reply = assistant.step(said)
        idle = 0 if reply.calls else idle + 1
        if idle == _IDLE_REPLIES:
            why = ", the last cut off at the length limit (`max_reply_tokens`)" if reply.cut_off else ""
            raise AgentStopped(f"it gave {idle} replies in a row with no usable tool call{why}")
        said = render("nudge", cut_off=reply.cut_off, ending=toolbox.ending.name) if idle else ""
        work.journal.tell("Nudge", said)
    if opening.may_go_on:
        work.journal.leave(_ended(history, reply, toolbox))
    return toolbox.result


def _ended(history: list[Message], reply: Reply, toolbox: Toolbox) -> EndedConversation:
    replied_at = max(index for index, message in enumerate(history) if message.role == "assistant")
    answered = len(history) - replied_at - 1
    ending, *further = reply.calls[answered:]
    return EndedConversation(
        messages=history, tools=toolbox.specs(), ending=ending, further_calls=further, cut_off=reply.cut_off
    )


def _take_over(earlier: EndedConversation, opening: Opening, toolbox: Toolbox) -> list[Message]:
    """Answer the rest of its last reply. Returns its messages after the system prompt, with those results."""
    # The task is given as news, which stays when the history is compacted.
    messages = [*earlier.messages[1:], _result_of(earlier.ending, f"Accepted.{NEWS}{opening.task}")]
    for call in earlier.further_calls:
        is_cut_off = earlier.cut_off and call is earlier.further_calls[-1]
        messages.append(_result_of(call, toolbox.call(call, is_cut_off)))
    return messages


def _result_of(call: ToolCall, text: str) -> Message:
    return Message(role="tool", content=text, call_id=call.id)
