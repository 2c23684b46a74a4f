"""Tool calls in plain text, and the fewer choices that a small model is given."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowledge_sources.agent.llm import small_models, text_protocol
from knowledge_sources.agent.llm.messages import Message, Reply, ToolCall, ToolSpec


def spec(name, *arguments):
    properties = {each: {"type": "string"} for each in arguments}
    return ToolSpec(name=name, description="", parameters={"properties": properties, "required": list(arguments)})


TOOLS = [spec("read_file", "path"), spec("write_file", "path", "content"), spec("finish", "summary")]
OPENING = [Message(role="system"), Message(role="user", content="# Your task: T1\nAdd it to new.py, as os.path.join()")]
FINISH = {"tool": "finish", "arguments": {"summary": "Done"}}
FILES = ["calc.py", "docs/guide.md", "tests/test_calc.py"]


def wrote(path):
    arguments = json.dumps({"path": path, "content": ""})
    return Message(role="assistant", calls=[ToolCall(id="1", name="write_file", arguments=arguments)])


def small_model(history, scope=("**",), path="calc.py"):
    """The reply of a model that always wants to write `path`, and what it was asked."""
    asked = []

    def ask(request):
        asked.append(request)
        return Reply(content=json.dumps(writing(path)) if request.reply_schema else "```\nN = 1\n```")

    files = FILES + small_models.files_named_in(OPENING[1].content)
    return small_models.reply(ask, [*OPENING, *history], TOOLS, files, scope), asked


def writing(path):
    return {"tool": "write_file", "arguments": {"path": path}}


def allows(request, call):
    return jsonschema.Draft202012Validator(request.reply_schema).is_valid(call)


def test_the_first_write_goes_to_a_source_file_in_scope_that_exists_or_is_named():
    reply, asked = small_model([], scope=["*.py", "tests/**"])
    paths = [*FILES, "new.py", "invented.py", "os.path"]
    assert [path for path in paths if allows(asked[0], writing(path))] == ["calc.py", "new.py"]
    assert not allows(asked[0], FINISH)
    assert json.loads(reply.calls[0].arguments) == {"path": "calc.py", "content": "N = 1\n"}


def test_after_one_write_the_agent_may_add_a_file_or_finish_and_the_prompt_starts_as_before():
    (_, first), (_, second) = small_model([]), small_model([wrote("calc.py")], path="tests/test_new.py")
    assert allows(second[0], writing("tests/test_new.py")) and allows(second[0], FINISH)
    assert second[0].messages[:2] == first[0].messages


@pytest.mark.parametrize(("approve", "offered"), [(True, [False]), (False, [False, True])])
def test_a_reviewer_is_asked_for_defects_only_after_it_has_said_no(approve, offered):
    review, asked = spec("submit_review", "approve"), []
    review.parameters["properties"]["defects"] = {"type": "array"}

    def ask(request):
        asked.append("defects" in json.dumps(request.reply_schema))
        return Reply(content=json.dumps({"tool": review.name, "arguments": {"approve": approve}}))

    assert small_models.reply(ask, OPENING, [review], FILES, []).calls[0].parsed()["approve"] is approve
    assert asked == offered


def test_starting_on_a_file_again_ends_the_job():
    reply, asked = small_model([wrote("calc.py")])
    assert ([call.name for call in reply.calls], len(asked)) == (["finish"], 1)
    assert reply.calls[0].parsed()["summary"].startswith("(No summary. Maestro ended")


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ('Sure:\n```json\n{"tool": "run", "arguments": {"command": "ls"}}\n```', ("run", {"command": "ls"})),
        ('{"arguments": {"summary": "a\nb"}, "tool": "finish"}', ("finish", {"summary": "a\nb"})),
        ('{"tool": "run", "arguments": {"comm', None),
        ('{"tool": "run", "arguments": []}', None),
        ('{"tool": ' * 5000, None),
    ],
    ids=["in prose", "reordered, with a raw line break", "cut off", "wrong type", "deeply nested"],
)
def test_a_call_is_found_in_a_reply(text, parsed):
    assert text_protocol.parse_call(text) == parsed


@given(st.lists(st.text("`a \t#", max_size=6), max_size=6).map(lambda lines: "".join(f"{each}\n" for each in lines)))
def test_a_file_shown_in_the_history_reads_back_the_same(content):
    call = ToolCall(id="1", name="write_file", arguments=json.dumps({"path": "a.md", "content": content}))
    asked = []

    def ask(request):
        asked.append(request)
        return Reply()

    text_protocol.reply(ask, [*OPENING, Message(role="assistant", calls=[call])], TOOLS)
    assert text_protocol.parse_block(asked[0].messages[-1].content) == content
