"""Tool calls in plain text, and the fewer choices that a small model is given."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowledge_sources.llm import text_protocol
from knowledge_sources.llm.essentials import essential
from knowledge_sources.llm.messages import Call, Message, Reply, ToolSpec


def spec(name, *arguments):
    properties = {each: {"type": "string"} for each in arguments}
    return ToolSpec(name=name, description="", parameters={"properties": properties, "required": list(arguments)})


TOOLS = [spec("read_file", "path"), spec("write_file", "path", "content"), spec("finish", "summary")]
OPENING = [Message(role="system"), Message(role="user", content="# Your task: T1\nAdd it to new.py, as os.path.join()")]
FILES = ["calc.py", "docs/guide.md", "tests/test_calc.py"]


def wrote(path):
    arguments = json.dumps({"path": path, "content": ""})
    return Message(role="assistant", calls=[Call(id="1", name="write_file", arguments=arguments)])


def test_the_first_write_goes_to_a_source_file_in_scope_that_exists_or_is_named():
    (write,) = essential(OPENING, TOOLS, FILES, ["*.py", "tests/**"])
    assert write.parameters["properties"]["path"] == {"enum": ["calc.py", "new.py"]}


def test_after_one_write_the_agent_may_add_a_file_or_finish():
    write, ending = essential([*OPENING, wrote("calc.py")], TOOLS, FILES, ["**"])
    jsonschema.validate("tests/test_new.py", write.parameters["properties"]["path"])
    assert ending.name == "finish"


def test_an_agent_that_writes_a_file_twice_can_only_finish():
    assert essential([*OPENING, wrote("calc.py"), wrote("calc.py")], TOOLS, FILES, ["**"]) == TOOLS[-1:]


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
    call = Call(id="1", name="write_file", arguments=json.dumps({"path": "a.md", "content": content}))
    asked = []

    def ask(request):
        asked.append(request)
        return Reply()

    text_protocol.reply(ask, [*OPENING, Message(role="assistant", calls=[call])], TOOLS)
    assert text_protocol.parse_block(asked[0].messages[-1].content) == content
