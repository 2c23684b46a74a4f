"""An outside program as a planner, reviewer, critic or set-up agent. Its answer is the arguments of the ending tool."""

import json
from functools import cache, partial
from typing import Any

from harness.budget import AgentStopped, BudgetTracker
from knowledge_sources.agent.llm.messages import ToolCall
from knowledge_sources.agent.outside_program import ANSWER_FILE, Handover, Program, journalled
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work

_TRIES = 2


def answer_by_program(work: Work, budget_tracker: BudgetTracker, toolbox: Toolbox, job: str) -> dict[str, Any]:
    """Returns what the ending tool made of its file. A wrong file goes back once. Raises AgentStopped after that."""
    ending = toolbox.ending.spec
    schema = json.dumps(ending.parameters | {"additionalProperties": False}, ensure_ascii=False)
    program = cache(lambda: Program(work, work.job.source))  # A replay needs no program.

    def run(number: int, prompt: str) -> Handover:
        return program().run(toolbox.harness, budget_tracker, work.job.id, number, prompt, schema)

    answer = None
    fault = ""
    for number in range(1, _TRIES + 1):
        values = {"job": job, "ending": ending, "schema": schema, "file": ANSWER_FILE, "base": work.run.base}
        prompt = render("program_answer", answer=answer, fault=fault, **values)
        handover = journalled(work, toolbox.harness, partial(run, number, prompt))
        answer = handover.answer
        if answer is None:
            causes = [failure.message for failure in handover.failures if failure.blocks]
            fault = " ".join([f"There is no file {ANSWER_FILE}.", *causes])
        else:
            fault = toolbox.call(ToolCall(id=str(number), name=ending.name, arguments=answer))
        if toolbox.result is not None:
            work.journal.defer(budget_tracker.book_time())
            return toolbox.result
    raise AgentStopped(f"its program twice handed in no valid file. {fault.rstrip('.')}")
