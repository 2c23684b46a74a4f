"""An agent's tools: arguments are checked, results are journalled, and going in circles is noticed."""

import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from blackboard.documents import faults
from blackboard.journal import Journal
from harness.actions import FileState, Harness
from harness.budget import BudgetSpent
from harness.validator import Refused
from knowledge_sources.llm.messages import ToolSpec
from knowledge_sources.prompting import cut, render

MAX_RESULT_CHARACTERS = 16_000
_NUDGE_AT, _ENDING_ONLY_AT, _STOP_AT = 2, 3, 5  # times the same call gave the same result, with no file changed between


class Outcome(BaseModel):
    """The result of one call, with all that is needed to redo it."""

    tool: str
    text: str
    files: dict[str, FileState] = {}
    result: dict[str, Any] | None = None  # if it ended the job


@dataclass(frozen=True)
class Tool:
    """A function that returns text for the model. The tool that ends a job returns a dict instead."""

    function: Callable[..., str | dict[str, Any]]

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        parameters = _inlined(schema, schema.pop("$defs", {}))
        return ToolSpec(name=self.name, description=inspect.getdoc(self.function) or "", parameters=parameters)


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Without references, which some servers cannot follow, and without titles, which only cost tokens."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {k: _inlined(v, definitions) for k, v in schema.items() if not (k == "title" and isinstance(v, str))}


class Toolbox:
    def __init__(
        self,
        journal: Journal,
        harness: Harness,
        tools: Iterable[Callable[..., str]],
        ending: Callable[..., dict[str, Any]],
        news: Callable[[], str] = str,
    ) -> None:
        """`news` gives, once, what has changed on the blackboard that concerns this agent."""
        self._journal, self._harness, self._news = journal, harness, news
        self.ending = Tool(ending)
        self._tools = {tool.name: tool for tool in (*map(Tool, tools), self.ending)}
        self._repeats: Counter[str] = Counter()
        self.calls = 0
        self.result: dict[str, Any] | None = None

    def specs(self) -> list[ToolSpec]:
        circling = max(self._repeats.values(), default=0) >= _ENDING_ONLY_AT
        return [tool.spec for tool in ([self.ending] if circling else self._tools.values())]

    def call(self, name: str, arguments: Any) -> str:
        if self.result is not None:
            return "Not run: the job has ended."
        replayed = self._journal.replaying
        outcome = self._journal.step(Outcome, lambda: self._run(self._tools[name], arguments))
        if replayed:
            self._harness.redo(outcome.files)
        self.calls += 1
        self.result = outcome.result
        return outcome.text + self._on_repeat(json.dumps([name, arguments, outcome.text]), bool(outcome.files))

    def _run(self, tool: Tool, arguments: Any) -> Outcome:
        answer: str | dict[str, Any]
        try:
            answer = tool.function(**dict(tool.arguments.model_validate(arguments)))
        except ValidationError as error:
            answer = "Error in the arguments: " + "; ".join(cause for _, cause in faults(error))
        except Refused as refusal:
            answer = f"Refused: {refusal}"
            target = str(arguments.get("path") or arguments.get("command") or tool.name)
            self._journal.log("ACTION_REFUSED", target, status="refused", error=str(refusal))
        except (IsADirectoryError, NotADirectoryError, FileExistsError, FileNotFoundError, PermissionError) as error:
            answer = f"Error: {error.strerror}."
        outcome = Outcome(tool=tool.name, text="", files=self._harness.take_changes())
        news = self._news()
        if isinstance(answer, str):
            outcome.text = f"{cut(answer, MAX_RESULT_CHARACTERS)}\n\n{news}".strip()
        elif news:
            outcome.text = f"Not finished yet.\n\n{news}"
        else:
            outcome.result = answer
        return outcome

    def _on_repeat(self, step: str, changed_files: bool) -> str:
        if changed_files and step not in self._repeats:
            self._repeats.clear()
        self._repeats[step] += 1
        if self._repeats[step] >= _STOP_AT:
            raise BudgetSpent("it kept repeating itself with nothing changing")
        return "\n\n" + render("repeating", ending=self.ending.name) if self._repeats[step] >= _NUDGE_AT else ""
