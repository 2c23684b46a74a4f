"""The agent loop: a model and its tools take turns until a tool ends the job."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from harness.budget import BudgetSpent, Meter
from knowledge_sources.llm.model import Model
from knowledge_sources.prompting import render
from knowledge_sources.tools.toolbox import Toolbox
from knowledge_sources.work import Work

_IDLE_REPLIES = 4  # in a row, with no tool call that reached a tool


class Opening(BaseModel):
    system: str
    task: str
    all_files: list[str] | None = None  # if it shows the content of every file in the repository
    scope: list[str] = []


def converse(work: Work, meter: Meter, toolbox: Toolbox, open_with: Callable[[], Opening]) -> dict[str, Any]:
    """Returns what the ending tool was given. Raises BudgetSpent if the agent must be stopped first."""
    from knowledge_sources.llm.autogen import Assistant

    opening = work.journal.step(Opening, open_with)
    assistant = Assistant(opening.system, Model(work, meter, opening.all_files, opening.scope).reply, toolbox)
    said, idle = opening.task, 0
    while toolbox.result is None:
        calls_before = toolbox.calls
        reply = assistant.step(said)
        idle = idle + 1 if toolbox.calls == calls_before else 0
        if idle == _IDLE_REPLIES:
            raise BudgetSpent(f"it gave {idle} replies in a row with no usable tool call")
        said = (
            render("nudge", cut_off=reply.cut_off, ending=toolbox.ending.name)
            if reply.cut_off or not reply.calls
            else ""
        )
    return toolbox.result
