"""Reads what a coding program prints: its last words, what it used, and whether its model could be reached."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from harness.budget import Tokens

Event = dict[str, Any]

_AIDER_USAGE = re.compile(r"^Tokens: (.*? received)\.\s*(?:Cost: \$([\d.]+) message)?", re.M)
_AIDER_ERROR = re.compile(r"^litellm\.\w+(Error|Timeout)\b.*", re.M)
_THOUSANDS = {"": 1, "k": 1000, "M": 1_000_000}


@dataclass
class Report:
    said: str = ""
    calls: list[Tokens] = field(default_factory=list)  # or their sums, as the program gives them
    cost: float | None = None
    error: str = ""  # of its model's service, such as a refused token or a subscription's limit

    @property
    def tokens(self) -> Tokens:
        names = ("read", "written", "cached", "reasoning")
        return Tokens(*(sum(max(int(getattr(each, name)), 0) for each in self.calls) for name in names))


def report_of(preset: str, output: str) -> Report:
    """What a program's output says of its usage and errors. Empty for an unknown program or form of output."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        report = _READERS[preset](output)
        cost = None if report.cost is None else max(0.0, float(report.cost))
        return Report(str(report.said), [report.tokens] if report.calls else [], cost, str(report.error))
    return Report()


def _events(output: str) -> Iterator[Event]:
    for line in output.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)


def _claude(output: str) -> Report:
    report = Report()
    for event in _events(output):
        if event.get("type") != "result":
            continue
        report = Report(said=event.get("result") or "", cost=event.get("total_cost_usd"))
        by_model = event.get("modelUsage") or {}  # Unlike `usage`, it holds the calls of subagents.
        names = ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens"]
        if not by_model:
            names = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"]
        for usage in by_model.values() or [event.get("usage") or {}]:
            fresh, stored, cached, written = (usage.get(name, 0) for name in names)
            report.calls.append(Tokens(fresh + stored + cached, written, cached, usage.get("thinkingTokens", 0)))
        if event.get("is_error"):
            report.error = report.said
    return report


def _codex(output: str) -> Report:
    report = Report()
    for event in _events(output):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                report.said = text
            case {"type": "turn.completed", "usage": usage}:
                names = ("input_tokens", "output_tokens", "cached_input_tokens", "reasoning_output_tokens")
                report.calls.append(Tokens(*(usage.get(name, 0) for name in names)))
            case {"type": "turn.failed", "error": {"message": message}}:
                report.error = message
    return report


def _gemini(output: str) -> Report:
    report = Report()
    for event in _events(output):
        match event:
            case {"type": "tool_use"}:
                report.said = ""
            case {"type": "message", "role": "assistant", "content": piece}:
                report.said += piece
            case {"type": "result"}:
                stats = event.get("stats") or {}
                read = stats.get("input_tokens", 0)
                written = max(stats.get("total_tokens", 0) - read, stats.get("output_tokens", 0))
                report.calls.append(
                    Tokens(read, written, stats.get("cached", 0), written - stats.get("output_tokens", 0))
                )
                report.error = (event.get("error") or {}).get("message", "")
    return report


def _opencode(output: str) -> Report:
    report = Report()
    for event in _events(output):
        match event:
            case {"type": "text", "part": {"text": text}}:
                report.said = text
            case {"type": "step_finish", "part": {"tokens": used, "cost": cost}}:
                read = used["input"] + used["cache"]["read"] + used["cache"]["write"]
                written = used["output"] + used["reasoning"]
                report.calls.append(Tokens(read, written, used["cache"]["read"], used["reasoning"]))
                report.cost = (report.cost or 0) + cost if cost else report.cost
                report.error = ""
            case {"type": "error", "error": error}:
                report.error = error.get("data", {}).get("message") or error["name"]
    return report


def _aider(output: str) -> Report:
    """Read Aider's output. It prints rounded figures, and exits with 0 after an error of its model."""
    report = Report()
    answered = 0
    for usage in _AIDER_USAGE.finditer(output):
        figures = re.findall(r"([\d.]+)([kM]?) (sent|received|cache hit)", usage[1])
        counts = {name: round(float(number) * _THOUSANDS[unit]) for number, unit, name in figures}
        report.calls.append(Tokens(counts["sent"], counts["received"], counts.get("cache hit", 0)))
        if usage[2]:
            report.cost = (report.cost or 0) + float(usage[2])
        answered = usage.end()
    if error := _AIDER_ERROR.search(output, answered):
        report.error = error[0]
    return report


def _mini(output: str) -> Report:
    """Read mini-swe-agent's trajectory, which the preset prints."""
    report = Report()
    for event in _events(output):
        if "trajectory_format" not in event:
            continue
        info = event["info"]
        report = Report(cost=info["model_stats"]["instance_cost"] or None)
        for message in event["messages"]:
            if usage := (message.get("extra", {}).get("response") or {}).get("usage"):
                cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
                report.calls.append(Tokens(usage["prompt_tokens"], usage["completion_tokens"], cached))
                report.said = message.get("content") or report.said
        report.said = info.get("submission") or report.said or f"mini ended as {info['exit_status']}."
        if re.search(
            r"(Authentication|RateLimit|Connection|Server|Unavailable|NotFound|Request)Error", info["exit_status"]
        ):
            report.error = event["messages"][-1]["content"]
    return report


_READERS: dict[str, Callable[[str], Report]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "aider": _aider,
    "mini": _mini,
}
