"""litellm against local servers that speak each provider's format, and the backoff around it."""

import time
from email.utils import formatdate

import pytest

from blackboard.errors import InfrastructureError, UsageError
from controller.demo.scripted_model import HttpError, ScriptedModel, Verbatim, call
from knowledge_sources.agent.llm.backoff import Backoff, Unavailable
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolCall, ToolSpec
from knowledge_sources.settings import ModelEndpoint

OPENAI, ANTHROPIC, GEMINI, OLLAMA = "openai/m", "anthropic/claude-m", "gemini/gemini-2.5-flash", "ollama_chat/m"
PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
REQUEST = Request(
    messages=[
        Message(role="system", content="You are an agent"),
        Message(role="user", content="Your task"),
        Message(role="assistant", calls=[ToolCall(id="c1", name="read_file", arguments='{"path": "a"}')]),
        Message(role="tool", content="A = 1", call_id="c1"),
    ],
    tools=[ToolSpec(name="read_file", description="Read", parameters=PARAMETERS)],
)


@pytest.fixture
def ask(monkeypatch):
    """One try. What the server was sent is then in `ask.sent`."""
    from knowledge_sources.agent.llm import provider

    for name in ("OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{name}_API_KEY", "scripted")

    def ask(model, answer, request=REQUEST, timeout=60, delay=0):
        with ScriptedModel(lambda _: answer, delay) as server:
            try:
                return provider.complete(ModelEndpoint(model=model, api_base=server.url), request, 500, timeout, 16_000)
            finally:
                ask.sent = [each for each in server.requests if "messages" in each or "contents" in each]

    return ask


def anthropic(stop_reason):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90, "output_tokens": 7}
    content = [{"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {"path": "b"}}]
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-m", "content": content}
    return Verbatim(message | {"stop_reason": stop_reason, "usage": usage})


def test_openai_s_format(ask):
    twice = [{"id": "same", **each} for each in call("read_file", path="b")["tool_calls"] * 2]
    reply = ask(OPENAI, {"content": "Next", "tool_calls": twice})
    assert [each.parsed() for each in reply.calls] == [{"path": "b"}] * 2 and reply.calls[0].id != reply.calls[1].id
    (sent,) = ask.sent
    assert sent["messages"][3] == {"role": "tool", "content": "A = 1", "tool_call_id": "c1"}
    assert sent["tools"][0]["function"]["parameters"] == PARAMETERS and "cache_control" not in str(sent)


def test_anthropic_s_format_with_cache_marks(ask):
    reply = ask(ANTHROPIC, anthropic("tool_use"))
    assert (reply.calls[0].id, reply.calls[0].parsed(), reply.read, reply.written) == (
        "toolu_1",
        {"path": "b"},
        1000,
        7,
    )
    (sent,) = ask.sent
    result = sent["messages"][-1]["content"][0]
    assert (result["type"], result["tool_use_id"], sent["max_tokens"]) == ("tool_result", "c1", 500)
    assert result["cache_control"] == sent["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert sent["tools"][0]["input_schema"] == PARAMETERS
    assert not reply.cut_off and ask(ANTHROPIC, anthropic("max_tokens")).cut_off


def test_gemini_gets_the_signature_of_its_reasoning_back(ask):
    part = {"functionCall": {"name": "read_file", "args": {"path": "b"}}, "thoughtSignature": "c2lnbmVk"}
    usage = {"promptTokenCount": 5, "candidatesTokenCount": 2, "totalTokenCount": 7}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    answer = Verbatim({"candidates": [candidate], "usageMetadata": usage})
    reply = ask(GEMINI, answer)
    turn = [Message(role="assistant", calls=reply.calls), Message(role="tool", content="B", call_id=reply.calls[0].id)]
    ask(GEMINI, answer, Request(messages=[*REQUEST.messages, *turn], tools=REQUEST.tools))
    assert reply.read == 5 and ask.sent[0]["contents"][-2]["parts"][0]["thoughtSignature"] == "c2lnbmVk"


def test_ollama_is_told_the_size_of_the_context(ask):
    message = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "read_file", "arguments": {}}}]}
    reply = ask(OLLAMA, Verbatim({"message": message, "done": True, "prompt_eval_count": 5, "eval_count": 2}))
    assert (reply.calls[0].name, reply.read) == ("read_file", 5) and reply.calls[0].id
    assert ask.sent[0]["options"] == {"num_predict": 500, "num_ctx": 16_000}
    assert ask(OLLAMA, Verbatim({"error": "library/m does not support tools"}, 400)).refused_tools


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI, OLLAMA])
def test_failures_are_told_apart_and_litellm_tries_none_again(ask, model):
    def failure(answer, kind=Unavailable):
        with pytest.raises(kind) as raised:
            ask(model, answer)
        assert len(ask.sent) == 1
        return raised.value

    limited = failure(HttpError(429, "Slow down", {"Retry-After": "7"}))
    assert (limited.passing, limited.limited, limited.retry_after) == (True, True, 7)
    assert failure(HttpError(529, "Overloaded")).passing and failure(Verbatim(None)).passing
    assert not failure(HttpError(400, "Bad request")).passing
    assert "sk-secret" not in str(failure(HttpError(401, "Bad key sk-secret"), UsageError))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (OPENAI, "This model's maximum context length is 8192 tokens."),
        (OPENAI, "Your input exceeds the context window of this model."),
        (ANTHROPIC, "prompt is too long: 210000 tokens > 200000 maximum"),
        (GEMINI, "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."),
    ],
)
def test_an_overflow_is_recognised(ask, model, message):
    assert ask(model, HttpError(400, message)).overflowed


def test_what_providers_say_in_their_own_ways(ask):
    def failure(model, answer, **options):
        with pytest.raises(Unavailable) as raised:
            ask(model, answer, **options)
        return raised.value

    tomorrow = {"Retry-After": formatdate(time.time() + 86400, usegmt=True)}
    assert failure(OPENAI, HttpError(429, "Later", tomorrow)).retry_after == 3600
    assert failure(OPENAI, HttpError(429, "Later", {"Retry-After": "soon"})).retry_after == 0
    assert not failure(OPENAI, Verbatim({"error": {"message": "Quota", "code": "insufficient_quota"}}, 429)).passing
    assert (
        failure(GEMINI, Verbatim({"error": {"code": 429, "details": [{"retryDelay": "13s"}]}}, 429)).retry_after == 13
    )
    assert failure(OPENAI, {"content": "Late"}, timeout=0.2, delay=30).passing
    with pytest.raises(UsageError, match="refused the key"):
        ask(GEMINI, HttpError(400, "API key not valid. Please pass a valid API key."))


def test_one_worker_s_retry_after_holds_for_the_others(redis):
    first, spare = ModelEndpoint(model="a"), ModelEndpoint(model="b")

    def worker():
        return Backoff(redis, retries=5, longest_wait=10, on_failure=lambda *_: None, check_time=lambda: None)

    def limited(endpoint):
        raise Unavailable("429", passing=True, limited=True, retry_after=3000)

    with pytest.raises(InfrastructureError, match="takes no calls"):
        worker().call([first], limited)
    with pytest.raises(InfrastructureError, match="takes no calls"):
        worker().call([first], lambda endpoint: pytest.fail("called during the pause"))
    assert worker().call([first, spare], lambda endpoint: Reply(content=endpoint.model)).content == "b"
