"""One suite of checks for the client, against a strict mock of each provider."""

import pytest

from blackboard.errors import UsageError
from knowledge_sources.agent.llm.backoff import Cause, Unavailable
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolSpec
from tests.knowledge_sources.providers.formats import FORMATS, Anthropic, Gemini, OpenRouter, name_of
from tests.knowledge_sources.providers.server import KEY, Rejected, Say, Stall

pytestmark = pytest.mark.parametrize("format", FORMATS, ids=name_of)

PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = [ToolSpec(name="read_file", description="Read", parameters=PARAMETERS)]
OPENING = [Message(role="system", content="You are an agent"), Message(role="user", content="Your task")]
READ = Say("read_file", {"path": "a"})


def ask(client, history=OPENING):
    return client.complete(Request(messages=history, tools=TOOLS, temperature=0.3), 32_000, lambda seconds: None)


def step(client, history):
    """The history after one more reply, which has been through the journal's form."""
    reply = Reply.model_validate_json(ask(client, history).model_dump_json())
    return [*history, reply.as_message(), Message(role="tool", content="A = 1", call_id=reply.calls[0].id)]


def test_a_reply_is_read_whole_and_priced(mock, format):
    server = mock(format, [Say("read_file", {"path": "é"}, text="Next")])
    client = server.client()
    reply = ask(client)
    assert (reply.content, [call.parsed() for call in reply.calls]) == ("Next", [{"path": "é"}])
    assert (reply.read, reply.cached, reply.written) == (1000, 600, 50) and reply.thought > 0
    listed = client.listing.price.of(1000, 50, cached=600)
    assert listed < client.listing.price.of(1000, 50)
    if isinstance(format, OpenRouter):
        assert (reply.cost, reply.cost_is_reported) == (0.00125, True)
    else:
        assert listed * 0.49 < reply.cost < listed * 1.01  # DeepSeek halves its prices at some hours
    assert (server.seen[0].max_tokens, server.seen[0].effort, server.violations) == (32_000, "high", [])


def test_reasoning_goes_back_but_not_what_is_bound_to_a_history_that_changed(mock, format):
    server = mock(format, [READ])
    client = server.client(options={"reasoning_effort": "high", "extra_headers": {"x-team": "shop"}})
    history = step(client, step(client, step(client, OPENING)))
    assert server.seen[-1].thoughts == ([1, 2] if format.returns_reasoning else [None, None])
    assert server.seen[-1].headers["x-team"] == "shop"
    history[5] = history[5].model_copy(update={"content": "Shortened"})
    ask(client, step(client, history))
    if format.returns_reasoning:
        assert server.seen[-1].thoughts == ([None, None, None, 4] if format.binds_reasoning else [1, 2, 3, 4])
    assert not server.violations


@pytest.mark.parametrize("first", [Gemini(), Anthropic()], ids=name_of)
def test_another_model_gets_valid_ids_and_none_of_the_reasoning(mock, format, first):
    history = step(mock(first, [READ]).client(), OPENING)
    server = mock(format, [READ])
    assert ask(server.client(), history).calls
    assert (server.seen[0].thoughts, server.violations) == ([None], [])
    assert "Thought 1" not in str(server.seen[0].body)


def test_a_cut_off_a_refusal_and_a_broken_stream_are_told_apart(mock, format):
    broken = Say("read_file", {"path": "a"}, events=slice(2))
    client = mock(format, [Say(ending="length"), Say(ending="blocked"), broken]).client()
    cut_off, blocked = ask(client), ask(client)
    assert (cut_off.cut_off, cut_off.refusal, cut_off.content, cut_off.written) == (True, "", "", 50)
    assert "safety filter" in blocked.refusal and blocked.read == 1000
    with pytest.raises(Unavailable) as raised:
        ask(client)
    assert raised.value.passing


def test_each_failure_is_named_in_the_provider_s_words_and_tried_once(mock, format):
    causes = {
        Rejected("The schema is odd"): Cause.LASTING,
        Rejected("This region is barred", 403): Cause.FORBIDDEN,
        Rejected("Slow down", 429): Cause.RATE_LIMIT,
        Rejected("Capped", 429, {"code": "project_spend_limit_exceeded"}): Cause.LASTING,
        Rejected("Overloaded", 529): Cause.OUTAGE,
    }
    server = mock(format, [*causes, Rejected("Request too large for it", 429), Rejected(f"Bad key {KEY}", 401)])
    client = server.client()
    for rejected, cause in causes.items():
        with pytest.raises(Unavailable, match=f": {rejected.message}\\. ") as raised:
            ask(client)
        assert raised.value.cause is cause
    assert ask(client).overflowed
    with pytest.raises(UsageError, match="refused the key") as raised:
        ask(client)
    assert KEY not in str(raised.value) and len(server.seen) == 7


def test_a_call_that_drips_or_is_silent_is_ended(mock, format):
    for stall, setting in ((Stall(), "model_idle_timeout"), (Stall(drip=b"\0"), "model_timeout")):
        server = mock(format, [stall])
        with pytest.raises(Unavailable, match=f"timed out.*`{setting}`") as raised:
            ask(server.client(**{setting: 0.2}))
        assert raised.value.cause is Cause.TIMEOUT
        assert not server.seen or server.hung_up.wait(60)
