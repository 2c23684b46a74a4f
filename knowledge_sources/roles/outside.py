"""An outside program as an execution agent."""

from pydantic import BaseModel

from blackboard.run import Attempt, Failure
from harness.actions import FileState, Harness
from harness.budget import Meter
from knowledge_sources.work import Work


class Handover(BaseModel):
    """How an agent's work on an attempt ended."""

    summary: str
    failures: list[Failure] = []
    files: dict[str, FileState] = {}


def run_program(work: Work, meter: Meter, harness: Harness, attempt: Attempt, prompt: str) -> Handover:
    command = work.settings.agent(attempt.agent).command

    def run() -> Handover:
        meter.check_time()
        env = {
            "MAESTRO_TASK_ID": attempt.task,
            "MAESTRO_ATTEMPT": str(attempt.number),
            "MAESTRO_PROMPT_FILE": str(harness.shell.give("prompt.md", prompt + "\n")),
        }
        ran = harness.run(command, meter.seconds_left(), env)
        meter.check_time()
        failures = [Failure(source="harness", message=f"Undone: {why}", advice=True) for why in ran.undone]
        if not ran.result.ok:
            message = f"{command[0]} ended with {ran.result.ending}:\n{ran.result.tail()}"
            failures.append(Failure(source="agent", message=message))
        summary = ran.result.tail(500) or f"{command[0]} ran, and printed nothing."
        return Handover(summary=summary, failures=failures, files=harness.take_changes())

    replayed = work.journal.replaying
    handover = work.journal.step(Handover, run)
    if replayed:
        harness.redo(handover.files)
    return handover
