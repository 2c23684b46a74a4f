"""A run at a glance: as data for --json, and as the message that ends a run. `status` must start quickly."""

import shlex
import time
from textwrap import indent
from typing import Any

from blackboard.coordination.leases import CONTROLLER, is_held
from blackboard.coordination.wishes import latest_wish
from blackboard.model.jobs import PUSH, Approval, Decision, Job, JobStatus
from blackboard.model.run import Run, State, Verdict
from blackboard.model.steering import PullRequest
from blackboard.store.board import Blackboard
from controller.views.evidence import final_verdict, not_checked
from controller.views.text.excerpts import assertion_first
from controller.views.text.formatting import colour_of, counted, duration, inert, one_line, paint, some, spending, table
from harness.budget import usage_of

_MAX_TASKS = 40
_MAX_LINES = 20
_START_SECONDS = 10  # for a controller to take up a new run


def summarise(board: Blackboard) -> dict[str, Any]:
    run = board.run()
    usage = usage_of(board)
    verdicts = board.all(Verdict)
    verdict = final_verdict(run, verdicts)
    pull = board.find(PullRequest, "own")
    shown = {"id", "status", "attempts", "assignee"}
    return {
        "run_id": run.id,
        "state": run.state,
        "cancelled": run.cancelled,
        "reason": run.reason,
        "requirement": run.requirement,
        "repo": run.repo,
        "branch": run.branch,
        "base": run.branch_base,
        "commit": run.branch_commit(verdicts),
        "epochs": run.epoch,
        "created": run.created,
        "seconds": round(run.seconds, 1),
        "tasks": [
            task.model_dump(include=shown)
            | {"title": task.title, "feedback": list(map(assertion_first, task.feedback))}
            for task in board.tree().tasks
        ],
        "usage": usage.model_dump(exclude={"id", "reserved", "overrun"}),
        "activity": [] if run.state.stopped else [job.activity for job in board.all(Job) if job.activity],
        "approvals": [
            each.model_dump(mode="json") | {"wants_answer": each.agent == "planning_agent" and not each.detail}
            for each in waiting_approvals(board, run)
        ],
        "proof": verdict.proof if verdict else [],
        "unproven": verdict.unproven if verdict else [],
        "changed_expectations": [
            each.model_dump(exclude={"fingerprint", "is_update"}) for each in verdict.inspection.expectations
        ]
        if verdict
        else [],
        "not_checked": not_checked(run, verdict),
        "assumptions": run.assumptions,
        "left_out": run.left_out,
        "instructions": [each.model_dump(mode="json", include={"kind", "text", "tasks"}) for each in run.instructions],
        "pull_request": pull.model_dump(include={"number", "url", "draft"}) if pull and pull.url else None,
        **liveness(board, run),
        "cap_reached": _cap_reached(board, run),
        "delivery_error": run.delivery_error.strip(),
        "resumable": not run.has_ended,
        "exit_code": run.exit_code,
    }


def waiting_approvals(board: Blackboard, run: Run) -> list[Approval]:
    """What waits for a person, oldest first. The jobs of a cancelled run ask nothing until it is resumed."""
    pending = [each for each in board.all(Approval) if each.decision is Decision.PENDING]
    return [each for each in pending if each.job == PUSH] if run.has_ended or run.cancelled else pending


def _cap_reached(board: Blackboard, run: Run) -> str:
    """What a job of a waiting run said as it met the money cap; empty if none did."""
    if run.state is not State.WAITING:
        return ""
    return next((job.error for job in board.all(Job) if job.at_cap and job.status is JobStatus.WAITING), "")


def liveness(board: Blackboard, run: Run) -> dict[str, Any]:
    """For a run that no controller is at work on: whether one is starting, why none started, and whether it is stalled.

    A stalled run has work left and nobody to do it, as after a crash or Ctrl-C.
    """
    if run.has_ended or (not run.ended and is_held(board, CONTROLLER)):
        return {"starting": False, "start_error": "", "stalled": False}
    wish = latest_wish(board)
    starting = bool(wish and wish.is_starting)
    error = wish.failure if wish else ""
    overdue = time.time() - (wish.since if wish else run.created) > _START_SECONDS
    stalled = not run.ended and not starting and (overdue or bool(error))
    return {"starting": starting, "start_error": error, "stalled": stalled}


def is_at_rest(board: Blackboard) -> bool:
    """Whether the run has stopped, and no process is about to take it up."""
    run = board.run()
    return run.state.stopped and not liveness(board, run)["starting"]


def standing(summary: dict[str, Any]) -> str:
    """The run's state in one word for a person, which may say more than `state` does."""
    if summary["starting"]:
        return "STARTING"
    if summary["stalled"]:
        return "STALLED"
    if summary["cancelled"]:
        return "CANCELLED"
    if summary["state"] is State.DONE and summary["delivery_error"]:
        return "UNDELIVERED"
    return str(summary["state"])


def left_out_notice(paths: list[str]) -> str:
    return inert(f"Left out, as uncommitted (--include-dirty takes them in): {some(paths)}")


def headline(summary: dict[str, Any]) -> str:
    state = standing(summary)
    facts = [f"epoch {summary['epochs']}", duration(summary["seconds"]), spending(summary["usage"])]
    if activity := summary["activity"]:
        facts.append(one_line(min(activity)) + (f" (and {len(activity) - 1} more)" if len(activity) > 1 else ""))
    return f"{paint(state, colour_of(state), bold=True)}  run {summary['run_id']}, {', '.join(facts)}"


def task_table(tasks: list[dict[str, Any]], limit: int = _MAX_TASKS) -> list[str]:
    """Where there are too many, the finished ones are the first to go."""
    shown = tasks if len(tasks) <= limit else sorted(tasks, key=lambda task: task["status"] == "DONE")[:limit]
    rows = [[task[name] for name in ("id", "status", "assignee", "attempts", "title")] for task in shown]
    lines = table([["task", "status", "agent", "attempts", ""], *rows], status=1, indent="  ") if rows else []
    if len(tasks) > limit:
        lines.append(f"  and {len(tasks) - limit:,} more")
    return lines


def as_message(summary: dict[str, Any]) -> str:
    opening = [headline(summary)]
    listed_below = any(each["question"] in summary["reason"] for each in summary["approvals"])
    if summary["reason"] and not listed_below and not summary["starting"]:
        opening.append(inert(summary["reason"]))
    if summary["stalled"] and not summary["reason"]:
        opening.append("No controller is driving this run.")
    if summary["start_error"]:
        opening.append(inert(f"It could not be started: {summary['start_error']}"))
    needs = [f"{each['id']}  {each['agent']}: {each['question']}" for each in summary["approvals"]]
    if listed_below:
        needs += filter(None, [summary["cap_reached"], summary["delivery_error"]])
    blocks = [
        opening,
        task_table(summary["tasks"]),
        _listed("Needs you", needs),
        _listed("Stuck", _stuck(summary), "red"),
        _listed("Unproven, as no test could have told", summary["unproven"]),
        _listed("Changed expectations", [f"{each['id']} {each['what']}" for each in summary["changed_expectations"]]),
        _listed("Proved by", summary["proof"], "green", limit=8),
        _listed("Assumed", summary["assumptions"]),
        _listed("Not checked", summary["not_checked"]),
        [left_out_notice(summary["left_out"])] if summary["left_out"] else [],
        _next_steps(summary),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _listed(title: str, items: list[str], colour: str = "yellow", limit: int = _MAX_LINES) -> list[str]:
    lines = [indent(inert(item), "  ") for item in items[:limit]]
    if len(items) > limit:
        lines.append(f"  and {len(items) - limit:,} more (see `maestro report`)")
    return [paint(f"{title}:", colour), *lines] if lines else []


def _stuck(summary: dict[str, Any]) -> list[str]:
    """Why tasks were sent back, unless the run's reason has said it."""
    lines = []
    for task in summary["tasks"]:
        if task["feedback"] and task["status"] != "DONE" and task["feedback"][0] not in summary["reason"]:
            first, *others = task["feedback"]
            more = f" (and {counted(len(others), 'other')})" if others else ""
            lines.append(f"{task['id']}: {one_line(first)}{more}")
    return lines


def _next_steps(summary: dict[str, Any]) -> list[str]:
    state = summary["state"]
    id = summary["run_id"]
    branch = summary["branch"]
    git = inert(f"git -C {shlex.quote(summary['repo'])}")
    notes: list[str] = []
    steps: dict[str, str] = {}
    if summary["approvals"]:
        first = summary["approvals"][0]["id"]
        steps |= {"See it": f"maestro show {first} --run {id}", "Decide": f"maestro approve {first}  (or reject)"}
    if summary["delivery_error"]:
        steps["Review it"] = f"maestro diff {id}"
        if not summary["resumable"]:
            steps["Deliver it"] = f"maestro resume {id}"
    elif state.stopped and summary["commit"] != summary["base"]:
        if state is not State.DONE:
            notes.append(f"The branch {branch} holds only the epochs that passed.")
        steps["Review it"] = f"{git} diff {summary['base'][:12]} {branch}"
    elif state is State.FAIL:
        notes += ["No code was delivered."]
    if state is State.DONE and not summary["delivery_error"]:
        steps |= {"Merge it": f"{git} merge {branch}", "Report": f"maestro report {id}"}
    if state is State.FAIL and not summary["cancelled"]:
        steps["See why"] = f"maestro log {id} --problems"
    if summary["stalled"] or (state.stopped and summary["resumable"] and not summary["starting"]):
        steps["Go on"] = f"maestro resume {id}"
    elif state is State.FAIL and not summary["resumable"]:
        steps["Go on"] = f'maestro continue "YOUR ADVICE" --run {id}'
    if pull := summary["pull_request"]:
        notes.append(inert(f"{'Draft pull' if pull['draft'] else 'Pull'} request: {pull['url']}"))
    return notes + [f"{paint(f'{name}:'.ljust(11), dim=True)} {command}" for name, command in steps.items()]
