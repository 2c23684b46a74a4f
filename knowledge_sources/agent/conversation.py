"""The agent loop: a model and its tools take turns until a tool ends the job."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from blackboard.model.events import digest
from harness.budget import AgentStopped, BudgetTracker
from knowledge_sources.agent.llm.messages import Message, Reply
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


def converse(
    work: Work, budget_tracker: BudgetTracker, toolbox: Toolbox, open_with: Callable[[], Opening]
) -> dict[str, Any]:
    """Returns what the ending tool was given. Raises AgentStopped if the agent must be stopped first."""
    opening = work.journal.step(Opening, open_with)
    if work.settings.agent(work.job.source).is_program:
        return answer_by_program(work, budget_tracker, toolbox, f"{opening.system}\n\n{opening.task}")

    from knowledge_sources.agent.llm.autogen import Assistant

    files = None if opening.all_files is None else opening.all_files + opening.named_files
    model = Model(work, budget_tracker, files, opening.scope)
    toolbox.told.update(map(digest, opening.told))
    toolbox.withhold(work.settings.agent(work.job.source).without_tools)

    work.journal.tell("Tools", "\n".join(spec.model_dump_json() for spec in toolbox.specs()))

    def respond(messages: list[Message]) -> Reply:
        return model.reply(messages, toolbox.specs(), toolbox.circling)

    assistant = Assistant(opening.system, respond, toolbox.call)
    said = opening.task
    idle = 0
    while toolbox.result is None:
        reply = assistant.step(said)
        idle = 0 if reply.calls else idle + 1
        if idle == _IDLE_REPLIES:
            why = ", the last cut off at the length limit (`max_reply_tokens`)" if reply.cut_off else ""
            raise AgentStopped(f"it gave {idle} replies in a row with no usable tool call{why}")
        said = render("nudge", cut_off=reply.cut_off, ending=toolbox.ending.name) if idle else ""
        work.journal.tell("Nudge", said)
    return toolbox.result
