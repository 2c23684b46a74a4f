"""The log as a story: one short line for each event that a person watching would want."""

from collections import defaultdict

from blackboard.model.events import Event
from controller.views.log_pages import BOOKKEEPING, clock, is_problem
from controller.views.text.excerpts import assertion_first
from controller.views.text.formatting import colour_of, counted, one_line, paint
from harness.environment.progress import sentence

SENTENCE_AT = 30  # the column, after the time and the name

_UNTOLD = BOOKKEEPING | {"RUN_START", "PLAN_WRITE", "MODEL_CALL", "MEMORY_WRITE"}

_PHASES = {
    "PLAN": "planning",
    "ASSIGN": "giving out the tasks that are ready",
    "EXEC": "agents at work",
    "VALID": "judging the merged tree",
    "COMMIT": "landing the work",
    "CHECK": "checking the result",
}

_SENTENCES = {
    "RUN_READY": "ready, {note}",
    "TASK_WRITE": "planned {target} for {note}",
    "CONTRACT_WRITE": "wrote contract {target}: {note}",
    "TASK_ASSIGN": "gave {target} to {note}",
    "CODE_WRITE": "wrote {target}",
    "CODE_DELETE": "deleted {target}",
    "BROWSE": "browsed: {target}",
    "COMMAND_RUN": "ran {target} ({note})",
    "ACTION_REFUSED": "was refused {target}: {error}",
    "APPROVAL_REQUEST": "needs you: {note} (maestro approve {target})",
    "MERGE": "merged {note}",
    "EPOCH_COMMIT": "committed {target}: {note}",
    "ROLLBACK": "rolled back {target}, {note}",
    "TASK_FAIL": "gave up on {target} in this epoch",
    "TASK_REOPEN": "reopened {target}: {note}",
    "ATTEMPT_REUSE": "kept {target}, to be {note}",
    "APPROVAL": "{status} {target}",
    "JOB_WAIT": "{note}",
    "JOB_LOST": "lost {target}: {note}",
    "SERVICE": "supplies {note}",
    "NOTICE": "{note}",
    "MODEL_WAIT": "{note}",
    "SETUP_TRIAL": "set-up trial: {status} {error}",
    "DISPUTE": "asks for a ruling: {note}",
    "DISPUTE_RULING": "{status} the case of {target}: {note}{error}",
    "RUN_WISH": "asked to {target}",
    "RUN_RESUME": "resumed the run",
    "INSTRUCTION": "said: {note}",
    "RUN_ROUND": "asked to {target} the run {note}",
    "FOLLOW": "{note}",
    "PUSH": "pushes {target}",
    "PULL_REQUEST": "{note} {target}",
}

_JUDGED = {"GATE_RESULT": "{target}", "VALIDATION": "{target}", "VERDICT": "the final commit"}


def told(event: Event) -> str | None:
    """An event as a sentence.

    None for bookkeeping, for reading, and for the end of the run, which the last message tells.
    """
    if event.action_type in _UNTOLD or event.action_type.endswith("_READ"):
        return None
    if event.action_type == "NETWORK_REQUEST" and not is_problem(event):  # an install makes hundreds
        return None
    when = paint(clock(event), dim=True)
    if event.action_type == "PHASE":
        if event.target not in _PHASES:
            return None
        epoch = "" if event.target in ("PLAN", "ASSIGN") else f", {one_line(event.note)}"
        return (
            f"{when}  {paint(f'{event.target:<18}', 'cyan', bold=True)}  {paint(_PHASES[event.target] + epoch, 'cyan')}"
        )
    colour = "red" if is_problem(event) else "yellow" if event.action_type == "APPROVAL_REQUEST" else None
    if event.action_type in _JUDGED:
        colour = colour_of(event.status)
    said = one_line(assertion_first(_sentence(event)), 1000 if event.action_type == "NOTICE" else 240)
    return f"{when}  {one_line(event.agent_id):<18}  {paint(said, colour)}"


def _sentence(event: Event) -> str:
    fields = event.model_dump()
    kind = event.action_type
    if kind == "RUN_WISH" and event.error:
        return f"could not {event.target}: {event.error}"
    if kind in _SENTENCES:
        return _SENTENCES[kind].format(**fields)
    if kind in ("DEPENDENCIES", "PROGRAM"):
        said = sentence(kind, event.target, event.status, event.note)
        return f"{said}: {event.error}" if event.error else said
    if kind == "ATTEMPT_END":
        return f"{event.target} {event.status}: {event.error or event.note}"
    if kind in _JUDGED:
        return f"{_JUDGED[kind].format(**fields)} {event.status}{f': {event.error}' if event.error else _gates(event)}"
    status = "" if event.status == "ok" else event.status
    subject = f"{kind.lower().replace('_', ' ')} {event.target} {status}".strip()
    return ": ".join(filter(None, [subject, event.error or event.note]))


def _gates(event: Event) -> str:
    """How many gates of an inspection passed, and the names of those that did not."""
    names = defaultdict(list)
    for name, _, status in (result.rpartition(" ") for result in event.note.split(", ") if result):
        names["waiting for other work" if status == "failed" else status].append(name)
    passed = len(names.pop("passed", []))
    others = "; ".join(f"{status}: {', '.join(gates)}" for status, gates in names.items())
    return (f" {counted(passed, 'gate')}" if passed else "") + (f" ({others})" if others else "")
