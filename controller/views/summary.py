"""A run at a glance: as data for --json, and as the message that ends a run."""

import shlex
from typing import Any

from blackboard.board import Blackboard
from blackboard.run import State, Verdict
from controller.views.text import inert
from harness.budget import usage_of


def summarise(board: Blackboard) -> dict[str, Any]:
    run, usage, verdicts = board.run(), usage_of(board), board.all(Verdict)
    verdict = next((verdict for verdict in reversed(verdicts) if verdict.commit == run.head), None)
    shown = {"id", "status", "attempts", "assignee"}
    return {
        "run_id": run.id,
        "state": run.state,
        "reason": run.reason,
        "requirement": run.requirement,
        "repo": run.repo,
        "branch": run.branch,
        "base": run.base,
        "commit": run.branch_commit(verdicts),
        "epochs": run.epoch,
        "tasks": [leaf.model_dump(include=shown) | {"title": leaf.title} for leaf in board.tree().leaves],
        "usage": usage.model_dump(include={"tokens", "cost_usd", "calls", "unpriced_calls"}),
        "proof": verdict.proof if verdict else [],
        "not_checked": verdict.caveats if verdict else [],
        "assumptions": run.assumptions,
        "left_out": run.left_out,
        "resumable": bool(run.resumes_at) or not run.state.stopped,
        "exit_code": run.exit_code,
    }


def spending(usage: dict[str, Any]) -> str:
    unpriced = f" ({usage['unpriced_calls']} calls have no known price)" if usage["unpriced_calls"] else ""
    return f"{usage['tokens']:,} tokens, ${usage['cost_usd']:.4f}{unpriced}"


def left_out_notice(paths: list[str]) -> str:
    return inert(f"Left out, as uncommitted (--include-dirty takes them in): {_some(paths)}")


def as_message(summary: dict[str, Any]) -> str:
    state, git, branch = summary["state"], f"git -C {shlex.quote(summary['repo'])}", summary["branch"]
    lines = [f"{state}  run {summary['run_id']}, epoch {summary['epochs']}, {spending(summary['usage'])}"]
    lines += [summary["reason"]] * bool(summary["reason"])
    lines += [""] * bool(summary["tasks"]) + [
        f"  {task['id']:<6} {task['status']:<11} {task['assignee']:<15} attempts: {task['attempts']}  {task['title']}"
        for task in summary["tasks"]
    ]
    notes = [f"Proved by: {_some(summary['proof'])}"] * bool(summary["proof"])
    notes += [f"Assumed: {assumption}" for assumption in summary["assumptions"]]
    notes += [f"Note: {caveat}" for caveat in summary["not_checked"][:20]]
    notes += [left_out_notice(summary["left_out"])] * bool(summary["left_out"])
    steps = []
    if state.stopped and summary["commit"] != summary["base"]:
        steps += [f"The branch {branch} holds only the epochs that passed."] * (state is not State.DONE)
        steps += [f"Review it:  {git} diff {summary['base'][:12]} {branch}"]
        steps += [f"Merge it:   {git} merge {branch}"] * (state is State.DONE)
    elif state is State.FAIL:
        steps += ["No code was delivered."]
    if state.stopped and state is not State.DONE:
        steps += [f"Go on:      maestro resume {summary['run_id']}"] * summary["resumable"]
        steps += [f"See why:    maestro log {summary['run_id']}"]
    return inert("\n\n".join("\n".join(block) for block in (lines, notes, steps) if block))


def _some(items: list[str]) -> str:
    return ", ".join(items[:8]) + (f" and {len(items) - 8} more" if len(items) > 8 else "")
