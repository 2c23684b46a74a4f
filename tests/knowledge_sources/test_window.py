"""Compaction of a long conversation."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.budget import AgentStopped
from knowledge_sources.agent.llm.messages import NEWS, Message, ToolCall
from knowledge_sources.agent.llm.window import Window
from knowledge_sources.prompting import render

OPENING = [
    Message(role="system", content="You are an agent"),
    Message(role="user", content=f"A map\n{render('briefing_end')}\n# Your task: T1"),
]


def turn(step, sizes, news=""):
    arguments = [json.dumps({"path": f"{step}.py", "content": "c" * size}) for size in sizes]
    calls = [ToolCall(id=f"{step}.{index}", name="write_file", arguments=each) for index, each in enumerate(arguments)]
    results = [
        Message(role="tool", content="r" * size + news, call_id=c.id) for c, size in zip(calls, sizes, strict=True)
    ]
    return [Message(role="assistant", calls=calls), *(results or [Message(role="user", content="Call a tool")])]


def size(messages):
    return sum(len(each.content) + sum(len(call.arguments) for call in each.calls) for each in messages)


@given(st.lists(st.tuples(st.lists(st.integers(0, 16_000), max_size=3), st.booleans(), st.booleans()), max_size=40))
def test_it_fits_and_keeps_the_task_all_news_and_each_call_with_its_result(steps):
    window, history, told = Window(8000, 1000), list(OPENING), []
    for step, (sizes, has_news, overflows) in enumerate(steps):
        told += [f"<news {step}>"] * (has_news and bool(sizes))
        history += turn(step, sizes, f"{NEWS}<news {step}>" * has_news)
        shown = window.show(history)
        if overflows:
            window.overflowed()
            shown = window.show(history)
        assert size(shown) <= 7000 * 3 and "# Your task: T1" in shown[1].content
        assert [call.id for each in shown for call in each.calls] == [each.call_id for each in shown if each.call_id]
        assert shown[2].role == "assistant" and shown[-1].call_id == history[-1].call_id
        assert all(any(news in each.content for each in shown) for news in told)
        assert all(call.parsed()["path"] for each in shown for call in each.calls)


def test_the_prefix_seldom_changes_and_the_latest_result_stays_whole():
    window, history, before, changes = Window(None, 8192), list(OPENING), [], 0
    for step in range(200):
        history += turn(step, [3000])
        shown = window.show(history)
        changes += shown[: len(before)] != before
        assert shown[-2:] == history[-2:]
        before = shown
    assert 1 <= changes <= 10


def test_a_context_too_small_for_the_opening_loses_the_map_and_then_stops_the_agent():
    window = Window(None, 8192)
    window.show(OPENING)
    for _ in range(5):
        window.overflowed()
    assert window.show(OPENING)[1].content == "# Your task: T1"
    with pytest.raises(AgentStopped, match="does not fit"):
        window.overflowed()
