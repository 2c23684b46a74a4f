"""A run's report, as Markdown for a pull request or as one HTML file. It opens with what changed and is not proved."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2

from blackboard.model.events import Event
from blackboard.model.run import Attempt, AttemptStatus, Epoch
from blackboard.store.board import Blackboard
from controller.views.diffs import changes
from controller.views.history.contracts import remarks
from controller.views.log_pages import forwards
from controller.views.run_overview import overview
from controller.views.screenshots import screenshots_of
from controller.views.text.excerpts import telling_line, title_of
from controller.views.text.formatting import colour_of, counted, duration, inert
from controller.views.text.markdown import as_block, as_code, as_text, folded
from knowledge_sources.prompting import cut
from knowledge_sources.verification.rulings.instructions import node_of
from knowledge_sources.verification.turns import final_review

Json = dict[str, Any]

_MAX_MARKDOWN = 60_000  # GitHub refuses a description of over 65,536 characters.
_MAX_REQUIREMENT = 8000
_MAX_CELL = 400
_UNFOLDED_ROWS = 10
_CASE = re.compile(r"(?P<test>::\w+)\[.*?\](?=$|[ `])")  # of a parametrised test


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
    is_detail: bool = False  # the Markdown folds it away


def report(board: Blackboard) -> Json:
    run = overview(board)
    epochs = board.all(Epoch)
    given = {each.id: each.version for each in epochs[0].contracts_before} if epochs else {}
    events = [event for event in forwards(board) if _is_refusal(event) or event.action_type == "CONTRACT_WRITE"]
    written = {event.target for event in events if event.action_type == "CONTRACT_WRITE"}
    judged = [run["verdict"]["inspection"]] if run["verdict"] else _last_inspections(run)
    return run | {
        "issue": board.run().issue,
        "commits": landed_commits(board) if run["commit"] != run["base"] else [],
        "added_commits": [commit for round in board.run().rounds for commit in round.added_commits],
        "instructions": _instructions(board, run["instructions"]),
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


def landed_commits(board: Blackboard) -> list[Json]:
    """What has landed, in order, with the first paragraph of each message."""
    tree = board.tree()
    landed = [each for each in board.all(Attempt) if each.status is AttemptStatus.COMMITTED and each.changed]
    commits = []
    for attempt in sorted(landed, key=lambda each: each.epoch):
        subject, _, body = (attempt.commit_message or tree[attempt.task].title).partition("\n")
        commits.append({"subject": subject, "why": " ".join(body.strip().partition("\n\n")[0].split())})
    return commits


def _instructions(board: Blackboard, told: list[Json]) -> list[Json]:
    """Each instruction, with the reviewer's word on it for the run's head."""
    judged = {each.node: each for each in final_review(board).evidence}
    rows = []
    for number, instruction in enumerate(told, 1):
        evidence = judged.get(node_of(number))
        status = "unchecked" if not evidence else "met" if evidence.met else "failed"
        rows.append(instruction | {"status": status, "evidence": evidence.detail if evidence else ""})
    return rows


def _is_refusal(event: Event) -> bool:
    return event.action_type in ("ACTION_REFUSED", "NETWORK_REQUEST") and event.status == "refused"


def _last_inspections(run: Json) -> list[Json]:
    """What judged a run that never came to its final check: the last merged tree, else the last gated attempt."""
    merged = [list(epoch["inspections"].values()) for epoch in run["history"][-1:] if epoch["inspections"]]
    return merged[0] if merged else [each["inspection"] for each in run["attempts"] if each["inspection"]["gates"]][-1:]


def _sections(run: Json) -> Iterator[Section]:
    if run["state"] != "DONE":
        obstacles = list(map(_obstacle, run["setback"] + run["owed"]))
        yield Section("What stands in the way", obstacles, ("Check", "Failure"))
    yield Section("Unproven", _unproven(run), ("File", "Why no test tells", "Confirmed by"))
    expectations = [
        [Code(each["id"]), each["what"], *map(Code, _differing_lines(each["old"], each["new"])), _ruling(each)]
        for each in run["changed_expectations"]
    ]
    yield Section("Changed expectations", expectations, ("Test", "Change", "Before", "Now", "Allowed by"))
    gaps = [*run["not_checked"], *(f"{path} was uncommitted, and left out." for path in run["left_out"])]
    if added := run["added_commits"]:
        gaps.append(f"People added {counted(len(added), 'commit')}. No proof was asked of those.")
    if unchecked := sum(row["status"] == "unchecked" for row in run["criteria"]):
        gaps.insert(0, f"{unchecked} of {len(run['criteria'])} criteria were not judged.")
    unknown = "" if run["verdict"] else "The final check has not run."
    yield Section("Not checked", [[gap] for gap in gaps], empty=unknown or "Nothing was skipped.")
    points = [
        [StatusCell("met" if each["met"] else "failed"), each["criterion"], each["detail"]]
        for each in run["requirement_points"]
    ]
    yield Section("The requirement, as the reviewer found it", points, ("Result", "Point", "Evidence"))
    told = [[StatusCell(each["status"]), each["text"], each["evidence"]] for each in run["instructions"]]
    yield Section("Asked for since", told, ("Result", "Instruction", "The reviewer's evidence"))
    yield Section("The reviewer's advice", [[each] for each in run["advice"]])
    yield Section("Assumptions", [[each] for each in run["assumptions"]])
    proof = [[Code(each.strip("`"))] for each in run["proof"]]
    yield Section("Proof: fails on the old code, and passes on the new", proof, empty=unknown or "Nothing.")
    yield from (replace(section, is_detail=True) for section in _details(run))


def _obstacle(failure: Json) -> list[str]:
    place = f"{failure['path']}:{failure['line']}" if failure["line"] else failure["path"]
    heading = failure["message"].partition("\n")[0].removesuffix(":")
    said = heading if failure["path"] in heading else f"{place}: {heading}"
    if " failed: " not in heading and (line := telling_line(failure["message"])):  # A test's heading has that line.
        said += f": `{line}`"
    return [Code(failure["source"]), said]


def _details(run: Json) -> Iterator[Section]:
    criteria = [
        [StatusCell(row["status"]), row["node"], (Code if row["runnable"] else str)(row["criterion"]), row["evidence"]]
        for row in sorted(run["criteria"], key=lambda row: row["status"] == "met")
    ]
    yield Section("Criteria", criteria, ("Result", "Task", "Criterion", "Evidence"), "The plan has no criteria.")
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
    """The lines that only one side has, as a table's cell has no room for more."""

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
    reason = run["reason"] or "The run has not ended."
    if run["setback"] and not run["resumable"]:  # Its later lines are the failures, which have a section.
        reason = reason.partition("\n")[0] + f" {run['delivery_error']}"
    return {
        "run": run,
        "title": title_of(run["requirement"]),
        "reason": reason.strip(),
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


def as_markdown(run: Json, with_title: bool = True, clean: Callable[[str], str] = str) -> str:
    """The report as Markdown.

    Rows are left out until it fits a pull request. `clean` is given each text before it is cut.
    """
    page = _page(run)
    for rows in (50, 20, 5, 1):
        text = _MarkdownPage(rows, clean).text(page, with_title)
        if len(text) <= _MAX_MARKDOWN:
            break
    return text


@dataclass(frozen=True)
class _MarkdownPage:
    max_rows: int  # of a section
    clean: Callable[[str], str]

    def text(self, page: Json, with_title: bool) -> str:
        run = page["run"]
        lines = [f"# {self._cell(page['title'])}", ""] if with_title else []
        lines += [f"**{run['standing']}.** {self._cell(page['reason'])}", "", *self._changes(run["commits"])]
        sections = page["sections"]
        lines += [line for each in sections if not each.is_detail for line in self._section(each)]
        details = [line for each in sections if each.is_detail for line in self._section(each)]
        lines += ["", *folded("Criteria, gates, tasks, files and cost", details[1:])]
        if page["title"] != run["requirement"].strip() and (with_title or not run["issue"]):
            lines += ["", *folded("The requirement", [as_block(self._wrapped(run["requirement"]))])]
        place = f"Branch `{run['branch']}` at `{run['commit'][:12]}`, from `{run['base'][:12]}`"
        return "\n".join([*lines, "", f"{place}. {self._cell(page['facts'])}."]) + "\n"

    def _changes(self, commits: list[Json]) -> list[str]:
        lines = []
        for commit in commits[: self.max_rows]:
            why = f"  \n  {self._cell(commit['why'])}" if commit["why"] else ""
            lines.append(f"- **{self._cell(commit['subject'])}**{why}")
        return [*lines, *_left_out(len(commits) - self.max_rows)] if lines else ["No change has passed its checks."]

    def _section(self, section: Section) -> list[str]:
        grouped = _with_cases_grouped(section.rows)
        rows = [[self._cell(cell) for cell in row] for row in grouped[: self.max_rows]]
        if section.columns and rows:
            body = [f"| {' | '.join(row)} |" for row in (section.columns, ["---"] * len(section.columns), *rows)]
        else:
            body = [f"- {row[0]}" for row in rows] or [section.empty]
        body += _left_out(len(grouped) - self.max_rows)
        if len(rows) > _UNFOLDED_ROWS and not section.is_detail:
            body = folded(f"All {len(grouped):,}", body)
        return ["", f"## {section.title}", "", *body]

    def _cell(self, cell: str) -> str:
        whole = " ".join(inert(self.clean(cell)).split())
        if isinstance(cell, StatusCell):
            return whole.lower() if colour_of(whole) == "green" else f"**{whole.lower()}**"
        shown = (as_code if isinstance(cell, Code) else as_text)(whole[:_MAX_CELL])
        return shown if len(whole) <= _MAX_CELL else f"{shown} _(and {len(whole) - _MAX_CELL:,} more characters)_"

    def _wrapped(self, text: str) -> str:
        lines = cut(inert(self.clean(text)), _MAX_REQUIREMENT).splitlines()
        return "\n".join(textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False) for line in lines)


def _left_out(count: int) -> list[str]:
    return ["", f"And {count:,} more, which `maestro report --html` lists."] if count > 0 else []


def _with_cases_grouped(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """The rows that name cases of one parametrised test become the first of them, with their number."""
    groups: dict[object, list[Sequence[str]]] = {}
    for number, row in enumerate(rows):
        tests = tuple(cell[: case.end("test")] for cell in row if (case := _CASE.search(cell)))
        groups.setdefault(tests or number, []).append(row)
    grouped: list[Sequence[str]] = []
    for first, *others in groups.values():
        cases = rf"\g<test>[{len(others) + 1} cases]"
        grouped.append([type(cell)(_CASE.sub(cases, cell)) for cell in first] if others else first)
    return grouped
