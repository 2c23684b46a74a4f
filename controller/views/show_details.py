"""One task, attempt, contract, agent or approval, as `maestro show` gives it."""

from collections.abc import Callable, Iterable, Iterator
from textwrap import indent
from typing import Any

from blackboard.errors import UsageError, suggestion
from blackboard.model.run import Failure
from blackboard.store.board import Blackboard
from controller.views.history.contracts import remarks
from controller.views.history.transcript import transcript
from controller.views.run_overview import overview
from controller.views.text.formatting import colour_of, inert, one_line, paint, painted_diff, some, table

Json = dict[str, Any]

_LISTS = {"task": "nodes", "contract": "contracts", "agent": "agents", "attempt": "attempts", "approval": "decisions"}


def details(board: Blackboard, name: str, with_transcript: bool = False) -> Json:
    """All that is known of one entity.

    `name` is an id, a contract's name, or the start of one. `KIND:` before it settles a tie.
    """
    run = overview(board)
    kind, found = _find(run, name)
    found = {"run_id": board.run_id, "kind": kind, **found}
    jobs = [job["id"] for job in found["jobs"]] if kind == "agent" else [found.get("job") or found["id"]]
    if kind == "task":
        found["criteria"] = [row for row in run["criteria"] if row["node"] == found["id"]]
        found["history"] = [attempt for attempt in run["attempts"] if attempt["task"] == found["id"]]
        jobs = [attempt["id"] for attempt in found["history"]]
    if with_transcript:
        found["transcripts"] = {job: transcript(board, job) for job in jobs}
    return found


def _find(run: Json, name: str) -> tuple[str, Json]:
    wanted, _, start = name.rpartition(":")
    known = [(kind, each) for kind, key in _LISTS.items() if wanted in ("", kind) for each in run[key]]

    def matching(test: Callable[[str], bool]) -> list[tuple[str, Json]]:
        return [(kind, each) for kind, each in known if test(each["id"]) or test(each.get("name", each["id"]))]

    matches = (
        matching(lambda text: text == start)
        or matching(lambda text: text.lower() == start.lower())
        or matching(lambda text: text.lower().startswith(start.lower()))
    )
    if not matches:
        ids = [each["id"] for _, each in known]
        raise UsageError(f"Run {run['run_id']} has no task, contract or agent {name!r}. {suggestion(start, ids)}")
    if len(matches) > 1:
        names = some([f"{kind}:{each['id']}" for kind, each in matches])
        raise UsageError(f"{name!r} could be any of {names}. Give one of these.")
    return matches[0]


def as_text(found: Json) -> str:
    status = found.get("status") or found.get("decision", "")
    head = f"{found['kind']} {paint(one_line(found['id']), bold=True)}  {paint(status, colour_of(status))}".rstrip()
    parts = list(_PARTS[found["kind"]](found))
    for job, turns in found.get("transcripts", {}).items():
        lines = (f"{paint(one_line(turn['title']), 'cyan')}\n{indent(inert(turn['text']), '  ')}" for turn in turns)
        parts.append(_block(f"Transcript of {one_line(job)}", lines))
    return "\n\n".join(filter(None, [head, *parts]))


def _block(title: str, lines: Iterable[str]) -> str:
    """An indented block. The lines must be inert already."""
    body = "\n".join(lines).rstrip()
    return body and f"{paint(f'{title}:', bold=True)}\n{indent(body, '  ')}"


def _facts(**facts: Any) -> str:
    texts = {name: ", ".join(value) if isinstance(value, list) else value for name, value in facts.items() if value}
    return "\n".join(
        f"{paint(name.replace('_', ' ').ljust(11), dim=True)} {inert(str(text))}" for name, text in texts.items()
    )


def _task(requirement: Json) -> Iterator[str]:
    yield inert(requirement["description"])
    yield _facts(
        agent=requirement["assignee"],
        part_of=requirement["parent"],
        needs=requirement["dependencies"],
        scope=requirement["scope"],
    )
    yield _block(
        "Criteria",
        (
            f"{paint(row['status'].ljust(9), colour_of(row['status']))}  {inert(row['criterion'])}\n"
            f"{'':11}{paint(one_line(row['evidence']), dim=True)}"
            for row in requirement["criteria"]
        ),
    )
    rows = [[each["id"], each["status"], each["epoch"], each["summary"]] for each in requirement["history"]]
    yield _block("Attempts", table([["attempt", "status", "epoch", ""], *rows], status=1) if rows else [])
    yield _block("Sent back because", map(inert, requirement["feedback"]))


def _attempt(attempt: Json) -> Iterator[str]:
    yield inert(attempt["summary"])
    yield _facts(task=attempt["task"], agent=attempt["agent"], epoch=attempt["epoch"], changed=attempt["changed"])
    rows = [[gate["name"], gate["status"], gate["details"]] for gate in attempt["inspection"]["gates"]]
    yield _block("Gates", table([["gate", "status", ""], *rows], status=1) if rows else [])
    failures = [Failure.model_validate(failure) for failure in attempt["inspection"]["failures"]]
    yield _block("Findings", (inert(f"{'' if each.blocks else '(not blocking) '}{each}") for each in failures))
    yield _block("On the merged tree", map(inert, attempt["blame"]))
    yield _block("Earlier", (f"{each['status'].lower()} in epoch {each['epoch']}" for each in attempt["earlier"]))


def _contract(contract: Json) -> Iterator[str]:
    consumers = [f"{agent} (uses version {version})" for agent, version in contract["consumers"].items()]
    yield _facts(name=contract["name"], owner=contract["owner"], consumers=consumers, version=contract["version"])
    yield _block("Schema", [inert(contract["yaml"])])
    for each in reversed(contract["versions"]):
        yield _block(
            f"Version {each['version']}{remarks(each)}",
            filter(None, [inert(each["change"]), painted_diff(each["diff"])]),
        )


def _agent(agent: Json) -> Iterator[str]:
    cost = agent["cost_usd"] and f"${agent['cost_usd']:.4f}"
    jobs = [f"{job['id']} ({job['status'].lower()})" for job in agent["jobs"]]
    yield _facts(model=agent["model"], tokens=f"{agent['tokens']:,}", cost=cost, jobs=jobs)
    yield _block("Notes", (inert(f"{topic}: {note}") for topic, note in agent["notes"].items()))


def _approval(approval: Json) -> Iterator[str]:
    yield inert(f"{approval['agent']} asks: {approval['question']}")
    yield painted_diff(approval["detail"])
    yield _facts(job=approval["job"], answer=approval["answer"])


_PARTS = {"task": _task, "attempt": _attempt, "contract": _contract, "agent": _agent, "approval": _approval}
