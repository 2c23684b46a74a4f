"""What an agent was told, what it said, and what its tools answered, from its job's journal."""

import json
from collections.abc import Iterator
from typing import Any

from blackboard.store.board import Blackboard
from blackboard.store.journal import recorded_steps
from knowledge_sources.agent.llm.messages import Reasoning


def transcript(board: Blackboard, job: str) -> list[dict[str, str]]:
    """Turns with a `role` (prompt, said, call, result or step), a `title` and a `text`."""
    steps = recorded_steps(board, job)
    turns = []
    if any(step["kind"] == "Reply" and "told" not in step for step in steps):
        turns.append(("step", "Not on record", "An earlier release ran this job, and did not record its nudges."))
    for step in steps:
        turns += [("prompt", title, text) for title, text in step.get("told", [])]
        turns += _turns(step["kind"], step["value"])
    return [{"role": role, "title": title, "text": text} for role, title, text in turns]


def _turns(kind: str, step: Any) -> Iterator[tuple[str, str, str]]:
    match kind:
        case "Opening" if step.get("goes_on"):
            yield "step", "Goes on", "This is the planner's conversation. Its transcript has what came before."
            yield "prompt", "Task", step["task"]
        case "EndedConversation":  # It repeats the steps before it.
            pass
        case "Opening":
            yield "prompt", "System prompt", step["system"]
            yield "prompt", "Task", step["task"]
        case "Reply":
            if thought := Reasoning.model_validate(step.get("reasoning") or {}).text:
                yield "said", "Thought", thought
            if step["content"]:
                yield "said", "Said", step["content"]
            for call in step["calls"]:
                yield "call", call["name"], _arguments(call["arguments"])
        case "Outcome":
            if step["text"]:
                yield "result", step["tool"], step["text"]
        case "Handover":
            if step.get("transcript", "").strip() not in ("", step["summary"]):
                yield "result", "Transcript", step["transcript"]
            yield "said", "Output", step["summary"]
            if step.get("answer"):
                yield "call", "Answer", _arguments(step["answer"])
        case _:
            yield "step", kind, json.dumps(step, indent=2, ensure_ascii=False)


def _arguments(written: str) -> str:
    """A tool call's arguments without JSON's escapes, so that a file's content can be read."""
    try:
        arguments = json.loads(written)
    except (ValueError, RecursionError):
        return written
    if not isinstance(arguments, dict):
        return written
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        for name, value in arguments.items()
    }
    return "\n".join(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}" for name, text in texts.items())
