"""A run's report, as Markdown for a pull request or as one HTML file. What was not proved comes first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from blackboard.model.events import Event
from blackboard.model.run import Epoch, Failure
from blackboard.store.board import Blackboard
from controller.views.changes import changes
from controller.views.excerpts import title_of
from controller.views.formatting import colour_of, counted, duration, inert, one_line
from controller.views.history.contracts import remarks
from controller.views.log_pages import forwards
from controller.views.run_in_full import overview
from controller.views.screenshots import screenshots_of

Json = dict[str, Any]

_MAX_ROWS = 50
_MAX_CELL = 400  # of the Markdown: GitHub refuses a description of over 65,536 characters
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


class Code(str):
    """A cell that holds a command, path or id."""


class StatusCell(str):
    """A cell that holds one of our own words."""


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Sequence[str]]
    columns: Sequence[str] = ()  # without them it is a list
    empty: str = ""  # said where there are no rows; without it the section is left out


def report(board: Blackboard) -> Json:
    run = overview(board)
    epochs = board.all(Epoch)
    given = {each.id: each.version for each in epochs[0].contracts_before} if epochs else {}
    events = [event for event in forwards(board) if _is_refusal(event) or event.action_type == "CONTRACT_WRITE"]
    written = {event.target for event in events if event.action_type == "CONTRACT_WRITE"}
    judged = [run["verdict"]["inspection"]] if run["verdict"] else _last_inspections(run)
    return run | {
        "files": changes(board)["files"],
        "screenshots": screenshots_of(board, run["criteria"]),
        "gates": [gate for inspection in judged for gate in inspection["gates"]],
        "contracts_changed": [
            each
            for each in run["contracts"]
            if each["id"] in written or (epochs and given.get(each["id"]) != each["version"])
        ],
        "refusals": [
            {"agent": event.agent_id, "action": event.target, "cause": event.error}
            for event in events
            if _is_refusal(event)
        ],
    }


def _is_refusal(event: Event) -> bool:
    return event.action_type in ("ACTION_REFUSED", "NETWORK_REQUEST") and event.status == "refused"


def _last_inspections(run: Json) -> list[Json]:
    """Of a run that never came to its final check: the last merged tree, else the last attempt to be gated."""
    merged = [list(epoch["inspections"].values()) for epoch in run["history"][-1:] if epoch["inspections"]]
    return merged[0] if merged else [each["inspection"] for each in run["attempts"] if each["inspection"]["gates"]][-1:]


def _sections(run: Json) -> Iterator[Section]:
    if run["state"] != "DONE":
        yield Section("What stands in the way", [[str(Failure(**each))] for each in run["setback"] + run["owed"]])
    yield Section("Unproven", _unproven(run), ("File", "Why no test tells", "Confirmed by"))
    expectations = [
        [Code(each["id"]), each["what"], *map(Code, _differing_lines(each["old"], each["new"])), _ruling(each)]
        for each in run["changed_expectations"]
    ]
    yield Section("Changed expectations", expectations, ("Test", "Change", "Before", "Now", "Allowed by"))
    gaps = [*run["not_checked"], *(f"{path} was uncommitted, and left out." for path in run["left_out"])]
    if unchecked := sum(row["status"] == "unchecked" for row in run["criteria"]):
        gaps.insert(0, f"{unchecked} of {len(run['criteria'])} criteria were not judged.")
    unknown = "" if run["verdict"] else "The final check has not run."
    yield Section("Not checked", [[gap] for gap in gaps], empty=unknown or "Nothing was skipped.")
    points = [
        [StatusCell("met" if each["met"] else "failed"), each["criterion"], each["detail"]]
        for each in run["requirement_points"]
    ]
    yield Section("The requirement, as the reviewer found it", points, ("Result", "Point", "Evidence"))
    yield Section("The reviewer's advice", [[each] for each in run["advice"]])
    criteria = [
        [StatusCell(row["status"]), row["node"], (Code if row["runnable"] else str)(row["criterion"]), row["evidence"]]
        for row in sorted(run["criteria"], key=lambda row: row["status"] == "met")
    ]
    yield Section("Criteria", criteria, ("Result", "Task", "Criterion", "Evidence"), "The plan has no criteria.")
    proof = [[Code(each.strip("`"))] for each in run["proof"]]
    yield Section("Proof: fails on the old code, and passes on the new", proof, empty=unknown or "Nothing.")
    gates = [[StatusCell(gate["status"]), Code(gate["name"]), gate["details"]] for gate in run["gates"]]
    where = "the final commit" if run["verdict"] else "the last tree that was judged"
    yield Section(f"Gates on {where}", gates, ("Result", "Gate", "Details"), "No gate has run.")
    tasks = [[StatusCell(t["status"]), t["id"], t["title"], t["assignee"], str(t["attempts"])] for t in run["tasks"]]
    yield Section("Tasks", tasks, ("Status", "Task", "Title", "Agent", "Attempts"))
    contracts = [
        [StatusCell(each["status"]), each["name"], each["owner"], ", ".join(each["consumers"]), _changelog(each)]
        for each in run["contracts_changed"]
    ]
    yield Section("Contracts changed", contracts, ("Status", "Contract", "Owner", "Consumers", "Versions"), "None.")
    yield Section("Assumptions", [[each] for each in run["assumptions"]], empty="None were stated.")
    yield Section("The environment", [[each] for each in run["notices"]])
    refusals = [[each["agent"], Code(each["action"]), each["cause"]] for each in run["refusals"]]
    yield Section("Refused by the harness", refusals, ("Agent", "Action", "Cause"), "Nothing.")
    decisions = [
        [StatusCell(each["decision"]), each["agent"], each["question"], each["answer"]] for each in run["decisions"]
    ]
    yield Section("Put to a person", decisions, ("Decision", "Agent", "Question", "Answer"))
    files = [
        [Code(f["path"]), "binary" if f["binary"] else f"{f['added']} added, {f['removed']} removed"]
        for f in run["files"]
    ]
    yield Section("Files changed", files, ("File", "Lines"), "The branch holds no change.")
    no_price = "price unknown" if run["usage"]["unpriced_calls"] else "$0"
    costs = [
        [
            each["id"],
            each["model"] or "",
            f"{each['tokens']:,}",
            f"${each['cost_usd']:.4f}" if each["cost_usd"] else no_price,
        ]
        for each in run["agents"]
        if each["tokens"]
    ]
    yield Section("Cost", costs, ("Agent", "Model", "Tokens", "Cost"), "Maestro called no model.")


def _unproven(run: Json) -> list[list[str]]:
    proofs = run["verdict"]["inspection"]["proofs"] if run["verdict"] else []
    rows = {path: [Code(path), "The test gate is off.", ""] for path in run["unproven"]}
    for proof in proofs:
        for path in proof["unproven"]:
            rows[path] = [Code(path), proof["why"] or "No test depends on the change to it.", _ruling(proof)]
    return list(rows.values())


def _ruling(ruled: Json) -> str:
    return ": ".join(filter(None, [ruled["allowed_by"], ruled["reason"]]))


def _differing_lines(old: str, new: str) -> tuple[str, str]:
    """A table's cell has room only for the lines that one side lacks."""

    def only_in(text: str, other: str) -> str:
        return " ".join(line.strip() for line in text.splitlines() if line not in other.splitlines())

    return only_in(old, new), only_in(new, old)


def _changelog(contract: Json) -> str:
    return "; ".join(
        f"v{each['version']}{remarks(each)}: {each['change'] or 'first written'}" for each in contract["versions"]
    )


def _page(run: Json) -> Json:
    facts = [counted(run["epochs"], "epoch"), counted(run["rollbacks"], "rollback")]
    if run["rewinds"]:
        facts.append(f"{counted(run['rewinds'], 'rollback')} by hand")
    reason = run["reason"].partition("\n")[0] or "The run has not ended."
    return {
        "run": run,
        "title": title_of(run["requirement"]),
        "reason": one_line(f"{reason} {run['delivery_error']}", _MAX_CELL),
        "facts": ", ".join([*facts, duration(run["seconds"]), run["spending"]]),
        "sections": [section for section in _sections(run) if section.rows or section.empty],
    }


def as_html(run: Json) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: type(value)(inert(value)) if isinstance(value, str) else value,  # markup stays markup
    )
    templates.tests |= {
        "code": lambda cell: isinstance(cell, Code),
        "status": lambda cell: isinstance(cell, StatusCell),
    }
    return templates.get_template("report.html").render(_page(run), colour_of=colour_of)


def as_markdown(run: Json) -> str:
    page = _page(run)
    lines = [f"# {_cell(page['title'])}", "", f"**{run['standing']}.** {_cell(page['reason'])}", ""]
    if page["title"] != run["requirement"].strip():
        lines += [*(f"> {_escaped(line.strip())}  " for line in inert(run["requirement"][:4000]).split("\n")), ""]
    lines += [f"Branch `{run['branch']}` at `{run['commit'][:12]}`, from `{run['base'][:12]}`. {_cell(page['facts'])}."]
    for section in page["sections"]:
        rows = [[_cell(cell) for cell in row] for row in section.rows[:_MAX_ROWS]]
        more = len(section.rows) - _MAX_ROWS
        if section.columns and rows:
            body = [f"| {' | '.join(row)} |" for row in (section.columns, ["---"] * len(section.columns), *rows)]
        else:
            body = [f"- {row[0]}" for row in rows] or [section.empty]
        lines += ["", f"## {section.title}", "", *body]
        if more > 0:
            lines += ["", f"And {more:,} more, which `maestro report --html` lists."]
    return "\n".join(lines) + "\n"


def _cell(cell: str) -> str:
    text = one_line(cell, _MAX_CELL)
    if isinstance(cell, StatusCell):
        return text.lower() if colour_of(text) == "green" else f"**{text.lower()}**"
    if isinstance(cell, Code) and text and "|" not in text:  # a bar would end a table's cell, even inside code
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
    return _escaped(text)


def _escaped(text: str) -> str:
    """No backslash stops a forge from calling up @someone. A zero-width space does."""
    return _MARKUP.sub(r"\\\g<0>", text).replace("@", "@&#8203;")
