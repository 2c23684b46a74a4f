"""Fewer choices, for a model with no native tools in a repository so small that it has been shown every file.

Small models lose their way among options: they invent paths, fill each optional field with something, and rewrite one
file for ever. A schema can rule all of that out. Nothing here loosens a check.
"""

import json
import re
from collections.abc import Callable, Sequence

from harness.git.patterns import covers
from knowledge_sources.agent.llm import text_protocol
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolSpec
from knowledge_sources.settings import TESTER

_TEST = re.compile(r"(^|/)(tests?|spec|__tests__)/|(^|/)test_|[._](test|spec)\.")
_FILE_NAME = re.compile(r"(?<![\w./-])\w[\w./-]*\.[a-z]{1,4}\b(?![(/])")
_NEW_PATH = {"type": "string", "pattern": "^[A-Za-z0-9_][A-Za-z0-9_./-]*$"}
_MOST_FILES = 6  # in one attempt


def reply(
    ask: Callable[[Request], Reply],
    messages: list[Message],
    tools: list[ToolSpec],
    files: list[str],
    scope: Sequence[str],
) -> Reply:
    """The text protocol with what is left of `tools`: writing a file, and the last tool, which ends the job."""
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
    named = _FILE_NAME.findall(messages[1].content.rpartition("# Your task")[2])
    known = sorted({path for path in (*files, *named) if covers(scope, path) and path not in written})
    sources = [path for path in known if not _TEST.search(path)]
    paths = {"enum": sources} if sources and not written else {"anyOf": [{"enum": known}] * bool(known) + [_NEW_PATH]}

    def ask_once_for_each_file(request: Request) -> Reply:
        """With nothing left to do, a small model starts on its last file again, and spoils it."""
        answer = ask(request)
        call = text_protocol.parse_call(answer.content) if request.reply_schema else None
        if call and written and call[1].get("path") in written:
            summary = f"Wrote {', '.join(map(str, written))}."
            return Reply(content=json.dumps({"tool": ending.name, "arguments": {"summary": summary}}))
        return answer

    allowed = [_with_paths(write, paths), *[ending] * bool(written)]
    return text_protocol.reply(ask_once_for_each_file, messages, [write, ending], allowed)


def _verdict_first(ask: Callable[[Request], Reply], messages: list[Message], review: ToolSpec) -> Reply:
    """Given a list of defects to fill, a small model invents some. So it gets one only after it has said no."""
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
    """With no check, which could never be taken back, and no exemption. DONE then rests on the project's tests."""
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
