"""Fewer choices, for a small model with no native tools, in a repository that it has been shown whole.

Small models lose their way among options: they invent paths, fill each optional field with something, and rewrite one
file for ever. A schema can rule all of that out. Nothing here loosens a check.
"""

import json
import re
from collections.abc import Callable, Sequence

from gates.core.projects import is_test
from harness.git.patterns import covers
from knowledge_sources.agent.llm import text_protocol
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolSpec
from knowledge_sources.settings import TESTER

_FILE_NAME = re.compile(r"(?<![\w./-])\w[\w./-]*\.[a-z]{1,4}\b(?![(/])")
_NEW_PATH = {"type": "string", "pattern": "^[A-Za-z0-9_][A-Za-z0-9_./-]*$"}
_ENDED_FOR_IT = "(No summary. Maestro ended the attempt when the model began to write a file a second time.)"
_MOST_FILES = 6  # in one attempt


def files_named_in(task: str) -> list[str]:
    return _FILE_NAME.findall(task)


def reply(
    ask: Callable[[Request], Reply],
    messages: list[Message],
    tools: list[ToolSpec],
    files: list[str],
    scope: Sequence[str],
) -> Reply:
    """The text protocol with what is left of `tools`: writing a file, and the last tool, which ends the job.

    `files` are those that exist, and those that the task names.
    """
    write = next((tool for tool in tools if tool.name == "write_file"), None)
    ending = tools[-1]
    if "tasks" in (fields := ending.parameters["properties"]):
        return text_protocol.reply(ask, messages, [_one_plain_task(ending)])
    if "defects" in fields:
        return _verdict_first(ask, messages, ending)
    if not write:
        return text_protocol.reply(ask, messages, [ending])
    written = [json.loads(call.arguments).get("path") for message in messages for call in message.calls]
    if len(written) >= _MOST_FILES:
        return text_protocol.reply(ask, messages, [ending])
    known = sorted({path for path in files if covers(scope, path) and path not in written})
    sources = [path for path in known if not is_test(path)]
    paths: object = {"anyOf": [{"enum": known}, _NEW_PATH] if known else [_NEW_PATH]}
    if sources and not written:
        paths = {"enum": sources}

    def ask_once_for_each_file(request: Request) -> Reply:
        """Ask, without offering a file that is written already.

        With nothing left to do, a small model starts on its last file again, and spoils it.
        """
        answer = ask(request)
        call = text_protocol.parse_call(answer.content) if request.reply_schema else None
        if call and written and call[1].get("path") in written:
            return Reply(content=json.dumps({"tool": ending.name, "arguments": {"summary": _ENDED_FOR_IT}}))
        return answer

    allowed = [_with_paths(write, paths)]
    if written:
        allowed.append(ending)
    return text_protocol.reply(ask_once_for_each_file, messages, [write, ending], allowed)


def _verdict_first(ask: Callable[[Request], Reply], messages: list[Message], review: ToolSpec) -> Reply:
    """Ask for a review's verdict before its defects. Given a list of defects to fill, a small model invents some."""
    review = review.model_copy(deep=True)
    for optional in ("requirement", "rulings"):
        review.parameters["properties"].pop(optional, None)
    verdict = review.model_copy(deep=True)
    del verdict.parameters["properties"]["defects"]
    answer = text_protocol.reply(ask, messages, [verdict])
    if not any(call.parsed().get("approve") is False for call in answer.calls):
        return answer
    refusal = review.model_copy(deep=True)
    refusal.parameters["properties"]["approve"] = {"const": False}
    refusal.parameters["required"].append("defects")
    return text_protocol.reply(ask, messages, [refusal])


def _with_paths(tool: ToolSpec, paths: object) -> ToolSpec:
    tool = tool.model_copy(deep=True)
    tool.parameters["properties"]["path"] = paths
    return tool


def _one_plain_task(tool: ToolSpec) -> ToolSpec:
    """Limit a plan to one task with no check and no exemption. DONE then rests on the project's tests."""
    tool = tool.model_copy(deep=True)
    tasks = tool.parameters["properties"]["tasks"]
    fields = tasks["items"]["properties"]
    agents = fields["assignee"].get("enum") or [fields["assignee"]["const"]]
    tasks["maxItems"] = 1
    tasks["items"]["additionalProperties"] = False
    tasks["items"]["properties"] = {
        "id": {"const": "T1"},
        "description": fields["description"],
        "assignee": {"enum": [agent for agent in agents if agent != TESTER] or agents},
        "scope": {"const": ["**"]},
    }
    tool.parameters["properties"] = {"tasks": tasks}
    return tool
