"""An agent's tools: arguments are checked, results are journalled and cut to size, and repeats are noticed."""

from collections.abc import Callable, Collection, Iterable
from errno import EACCES, EEXIST, EISDIR, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR
from typing import Any

from pydantic import BaseModel, ValidationError

from blackboard.documents import faults
from blackboard.errors import suggestion
from blackboard.model.events import digest
from blackboard.store.journal import Journal
from harness.actions.harness import FileState, Harness
from harness.budget import AgentStopped
from harness.policy.validator import Refused
from knowledge_sources.agent.llm.messages import NEWS, Message, ToolCall, ToolSpec
from knowledge_sources.agent.tools.repeats import Repeats
from knowledge_sources.agent.tools.tool import Failed, TextWithImage, Tool
from knowledge_sources.prompting import render

MAX_RESULT_CHARACTERS = 16_000

_NUDGE_AT = 2
_CIRCLING_AT = 3
_STOP_AT = 5  # repeats
_NOTES_AT_ONCE = 5
_BAD_PATH = (
    EACCES,
    EEXIST,
    EISDIR,
    ELOOP,
    ENAMETOOLONG,
    ENOENT,
    ENOTDIR,
)  # unlike a full disk, the agent can fix these


class Outcome(BaseModel):
    """The result of one call, with all that is needed to redo it."""

    tool: str
    text: str  # as the model is shown it
    whole: str = ""  # the output, if `text` has only its ends
    failed: bool = False
    image: str = ""  # a JPEG in base64
    told: list[str] = []  # the notes among its news
    files: dict[str, FileState] = {}
    result: dict[str, Any] | None = None  # if it ended the job


class Toolbox:
    def __init__(
        self,
        journal: Journal,
        harness: Harness,
        tools: Iterable[Callable[..., str | dict[str, Any]]],
        ending: Callable[..., dict[str, Any]],
        news: Callable[[], str] = str,
        notes: Callable[[], list[str]] = list,
        lint: Callable[[], list[str]] = list,
    ) -> None:
        """`news` gives, once, what the agent must know before it ends; `notes`, all notes that concern it.

        An ending may take `unless_failed`. Called with it, it is put off if an earlier call of the same reply failed,
        or if `lint` has findings. So an agent need not spend a last, longest request on seeing that all is well.
        """
        self._journal = journal
        self.harness = harness
        self._news = news
        self._notes = notes
        self._lint = lint
        self.ending = Tool(ending)
        self._tools = {tool.name: tool for tool in (*map(Tool, [*tools, self.read_output]), self.ending)}
        self._shown_first: list[ToolSpec] = []
        self._repeats = Repeats()
        self._long_outputs: list[str] = []
        self._images: dict[str, str] = {}  # by the call's id
        self._reply_has_failure = False
        self.told: set[str] = set()
        self.circling = False
        self.result: dict[str, Any] | None = None

    def withhold(self, names: Collection[str]) -> None:
        self._tools = {name: tool for name, tool in self._tools.items() if name not in names}

    def show_first(self, specs: list[ToolSpec]) -> None:
        """Begin the list with these, which may hold tools of another job in the same conversation."""
        self._shown_first = specs

    def specs(self) -> list[ToolSpec]:
        """The ending tool is the last, unless `show_first` has it."""
        shown = {spec.name for spec in self._shown_first}
        return [*self._shown_first, *(tool.spec for name, tool in self._tools.items() if name not in shown)]

    def begin_reply(self) -> None:
        """The model has seen all results so far, and the next calls are those of its new reply."""
        self._reply_has_failure = False

    def call(self, call: ToolCall, cut_off: bool = False) -> str:
        if self.result is not None:
            return "Not run: the job has ended."
        replayed = self._journal.replaying
        outcome = self._journal.step(Outcome, lambda: self._outcome(call, cut_off))
        if replayed:
            self.harness.redo(outcome.files)
        self.result = outcome.result
        self._reply_has_failure |= outcome.failed
        self.told.update(outcome.told)
        self._images[call.id] = outcome.image
        if outcome.whole:
            self._long_outputs.append(outcome.whole)
        result, marker, news = outcome.text.partition(NEWS)
        repeats = self._repeats.count(call.name + call.arguments, result, outcome.files)
        if repeats >= _STOP_AT:
            raise AgentStopped("it kept repeating itself with nothing changing")
        self.circling = repeats >= _CIRCLING_AT
        nudge = "\n\n" + render("repeating", ending=self.ending.name) if repeats >= _NUDGE_AT else ""
        self._journal.tell("Nudge", nudge.strip())
        return result + nudge + marker + news

    def with_images(self, messages: list[Message]) -> list[Message]:
        """The conversation, with the image of each result that has one."""
        return [
            message.model_copy(update={"image": image}) if (image := self._images.get(message.call_id)) else message
            for message in messages
        ]

    def read_output(self, number: int, offset: int) -> str:
        """Read the part that was cut from a long result."""
        if not 1 <= number <= len(self._long_outputs):
            raise Refused(f"There is no output {number}. A result that was cut names its number.")
        whole = self._long_outputs[number - 1]
        start = max(offset, 0)
        end = start + MAX_RESULT_CHARACTERS - 100
        return whole[start:end] + (f"\n[more: read_output({number}, {end})]" if end < len(whole) else "\n[the end]")

    def _outcome(self, call: ToolCall, cut_off: bool) -> Outcome:
        # A server may close the JSON of a call that it cut off, and half a file would then be written.
        answer = "Not run. " + render("nudge", cut_off=True) if cut_off else self._answer(call)
        outcome = Outcome(tool=call.name[:100], text="", files=self.harness.take_changes())
        outcome.failed = isinstance(answer, Failed)
        if isinstance(answer, TextWithImage):
            outcome.image = answer.image
        news = self._news()
        if not isinstance(answer, str) and not news:
            outcome.result = answer
            return outcome
        text = answer if isinstance(answer, str) else "Not finished yet."
        text = text.encode(errors="replace").decode().replace(NEWS, NEWS.lower())  # a file must not pass for news
        if len(text) > MAX_RESULT_CHARACTERS:
            outcome.whole = text
            text = self._ends_of(text)
        notes = [note for note in self._notes() if digest(note) not in self.told][:_NOTES_AT_ONCE]
        outcome.told = [digest(note) for note in notes]
        outcome.text = text + (NEWS + "\n\n".join(filter(None, [news, *notes])) if news or notes else "")
        return outcome

    def _answer(self, call: ToolCall) -> str | dict[str, Any]:
        if not (tool := self._tools.get(call.name)):
            name = call.name[:100]
            if any(spec.name == name for spec in self._shown_first):
                return Failed(f"Refused: {name} is not for this part of the work, which ends with {self.ending.name}.")
            return Failed(f"Error: there is no tool {name!r}. {suggestion(name, self._tools)}")
        try:
            arguments = call.parsed()
        except ValueError as error:
            return Failed(f"Error: the arguments are not a valid JSON object ({error}). Call {tool.name} again.")
        if arguments.get("unless_failed") and (objection := self._why_not_to_end()):
            return objection
        try:
            return tool(arguments)
        except ValidationError as error:
            causes = "; ".join(cause for _, cause in faults(error))
            names = ", ".join(tool.arguments.model_fields)
            return Failed(f"Error in the arguments: {causes}. {tool.name} takes: {names}.")
        except Refused as refusal:
            target = str(arguments.get("path") or arguments.get("command") or tool.name)
            self._journal.log("ACTION_REFUSED", target, status="refused", error=str(refusal))
            return Failed(f"Refused: {refusal}")
        except OSError as error:
            if error.errno not in _BAD_PATH:
                raise
            return Failed(f"Error: {error.strerror}.")

    def _why_not_to_end(self) -> str:
        reasons = ["a call before it failed."] if self._reply_has_failure else []
        if findings := self._lint():
            reasons.append("\n".join(["the linter has new findings:", *findings]))
        return "\n".join(f"Not finished, as {reason}" for reason in reasons)

    def _ends_of(self, text: str) -> str:
        """Both ends of a long result. A command says what it does first, and how it went last."""
        kept = MAX_RESULT_CHARACTERS // 2 - 100
        number = len(self._long_outputs) + 1
        notice = f"[... {len(text) - 2 * kept:,} characters cut: read_output({number}, {kept}) shows them ...]"
        return f"{text[:kept]}\n{notice}\n{text[-kept:]}"
