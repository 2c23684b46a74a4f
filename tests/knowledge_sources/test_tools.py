"""The file tools on a real workspace, and the toolbox around them."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blackboard.store.journal import Journal
from harness.policy.validator import Refused
from knowledge_sources.agent.llm.messages import ToolCall
from knowledge_sources.agent.tools.feedback import near_miss, new_syntax_error
from knowledge_sources.agent.tools.files import Reading, Writing
from knowledge_sources.agent.tools.source_text import SourceText
from knowledge_sources.agent.tools.toolbox import MAX_RESULT_CHARACTERS, Toolbox


def edited(data, old, new):
    text = SourceText.of(data)
    (span,) = text.find(old)
    return text.replaced([span], new)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nB\nB2", b"a\r\nB\r\nB2\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nB", b"a\r\nB\r\n"),
        (b"a\r\nb\r\nc", "\nb", "\nB", b"a\r\nB\r\nc"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nB\nC\nd\n", b"a\r\nB\nC\r\nd\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa\nb", "a", "A", b"\xef\xbb\xbfA\nb"),
        (b"\xef\xbb\xbfa\n", "\ufeffa", "\ufeffA", b"\xef\xbb\xbfA\n"),
        (b"caf\xe9 1\n", "caf\ufffd 1", "caf\ufffd 2", b"caf\xe9 2\n"),
        (b"caf\xe9 1\n", "1", "€", b"caf\xe9 \x80\n"),
        (b"\xc3\xa9\n\x92s 1\n", "\u2019s 1", "\u2019s é", b"\xc3\xa9\n\x92s \xc3\xa9\n"),
        (b"\xe9\x81 1\n", "é\ufffd 1", "é\ufffd 2", b"\xe9\x81 2\n"),
        (b"a\x0cb\rc\n", "c", "C", b"a\x0cb\rC\n"),
        ("\ufeffé\r\nb\r\n".encode("utf-16-le"), "é\nb", "é\nB", "\ufeffé\r\nB\r\n".encode("utf-16-le")),
    ],
)
def test_an_edit_changes_only_what_it_names(before, old, new, after):
    assert edited(before, old, new) == after


@given(st.lists(st.sampled_from([b"a", b" ", b"\n", b"\r\n", b"\xe9", b"\x81", b"\xc3\xa9"])), st.booleans())
def test_quoting_a_whole_file_to_change_one_word_changes_only_that_word(parts, bom):
    half = len(parts) // 2
    data = b"\xef\xbb\xbf" * bom + b"".join([*parts[:half], b"old", *parts[half:]])
    shown = SourceText.of(data).shown
    assert edited(data, shown, shown.replace("old", "new")) == data.replace(b"old", b"new")


def test_a_near_miss_shows_the_lines_to_quote():
    text = "import os\n\ndef total(items):\n\treturn sum(items)\n"
    assert near_miss(text, "def total(items):\n    return sum(items)") == (
        "Lines 3-4 differ only in white space:\ndef total(items):\n\treturn sum(items)\n"
    )
    assert near_miss(text, "return sum(item)").startswith("Lines 4-4 come closest")
    assert near_miss(text, "zzz").startswith("Nothing")


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.py", b"type X = int\nif X:\n    pass\n", b"X = 1\n  Y = 2\n"),
        ("a.ts", b"let a: number = 1\n", b"let a = 1\nlet b = (;\n"),
        ("a.json", b"\xef\xbb\xbf{}", b'{\n"a": }'),
        ("a.toml", b"a = 1\n", b"a = 1\nb =\n"),
    ],
)
def test_only_a_new_syntax_error_is_reported(path, good, bad):
    assert "line 2" in new_syntax_error(path, good, bad)
    assert new_syntax_error(path, b"", good) == new_syntax_error(path, bad, bad) == ""


def test_reading_searching_and_listing_stay_short_and_say_how_to_go_on(project, agent_workspace):
    many = {f"pkg/many/m{number}.txt": "needle\n" for number in range(250)}
    project.commit(many | {"pkg/long.py": "".join(f"N{n} = {n}\n" for n in range(1, 1001)), "min.js": "x" * 10**6})
    harness = agent_workspace()
    reading, writing = Reading(harness), Writing(harness)
    assert reading.read_file("pkg/long.py").startswith("[lines 1-400 of 1000]\nN1 = 1\n")
    assert Reading(harness, numbered=True).read_file("pkg/long.py", 7, 7) == "[lines 7-7 of 1000]\n7\tN7 = 7\n"
    reading.harness.write("wide.txt", (b"x" * 99 + b"\n") * 300)
    assert reading.read_file("wide.txt").startswith("[lines 1-158 of 300; no more fit in one result]")
    assert "has 1000" in reading.read_file("pkg/long.py", 2000) and len(reading.read_file("min.js")) < 2100
    assert reading.list_files("pkg") == "pkg/many/ (250 files)\npkg/long.py"
    assert reading.search(r"\bN5 ", glob="{short,long}.{js,py}") == "pkg/long.py\n5: N5 = 5"
    assert reading.search(r"\bN5\d{0} ", glob="*.py", context=1) == "pkg/long.py\n4: N4 = 4\n5: N5 = 5\n6: N6 = 6"
    assert "170 more lines in 170 files" in reading.search("needle")
    assert reading.search("f(").startswith("Error in the pattern") and reading.search("zzz") == "Nothing matches."
    with pytest.raises(Refused, match=r"Did you mean pkg/long\.py"):
        reading.read_file("long.py")
    with pytest.raises(Refused, match="occurs 2 times in pkg/long.py, at lines 100, 1000".replace(".", r"\.")):
        writing.edit_file("pkg/long.py", "N100", "M100")
    assert "at lines 100, 1000" in writing.edit_file("pkg/long.py", "N100", "M100", everywhere=True)
    assert "syntax error: line 1" in writing.edit_file("pkg/long.py", "N1 = 1", "N1 = = 1")
    writing.delete_file("min.js")
    assert "min.js" not in reading.list_files()


def test_a_long_result_can_be_paged_and_a_takeover_is_told_the_same(project, agent_workspace, board):
    whole, notes = "".join(f"{number}\n" for number in range(9000)), ["A note"]

    def count() -> str:
        return whole

    def finish() -> dict:
        return {}

    def use(toolbox, name, **arguments):
        return toolbox.call(ToolCall(id="1", name=name, arguments=json.dumps(arguments)))

    project.commit({})
    harness = agent_workspace()
    first = use(Toolbox(Journal(board, "job"), harness, [count], finish, notes=lambda: notes), "count")
    assert first.startswith("0\n1\n") and "\n8999\n" in first and first.endswith("A note")
    assert len(first) < MAX_RESULT_CHARACTERS

    takeover = Toolbox(Journal(board, "job"), harness, [], finish, notes=lambda: notes)
    assert use(takeover, "count") == first
    read, page = first.partition("\n[...")[0], first
    while more := re.search(r"read_output\((\d+), (\d+)\)", page):
        page = use(takeover, "read_output", number=int(more[1]), offset=int(more[2]))
        read += page.rpartition("\n[")[0]
        assert "A note" not in page
    assert read == whole


def test_an_agent_is_told_when_it_writes_a_file_back_unchanged(project, agent_workspace):
    project.commit({"a.txt": "a\r\n"})
    write = Writing(agent_workspace()).write_file
    assert "nothing has changed" in write("a.txt", "a\n")
    assert [write("a.txt", "b\n"), write("empty.txt", "")] == ["Wrote a.txt.", "Wrote empty.txt."]
