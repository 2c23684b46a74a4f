"""What the client makes of single providers' ways, and the backoff around it. All servers are mocks."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import ValidationError

from blackboard.errors import InfrastructureError, LeaseLost, UsageError
from controller.demo.scripted_model import HttpError, ScriptedModel, Verbatim, call
from harness.sandbox.cancellation import Cancellation
from knowledge_sources.agent.llm.backoff import Backoff, Cause, Unavailable
from knowledge_sources.agent.llm.messages import Reply
from knowledge_sources.agent.llm.model import check_model, price_of
from knowledge_sources.agent.llm.reply_limit import ReplyLimit
from knowledge_sources.settings import PLANNER, ModelEndpoint, Settings
from tests.knowledge_sources.providers.formats import Anthropic, Azure, Bedrock, Chat, DeepSeek, Gemini, Responses
from tests.knowledge_sources.providers.server import KEY, Rejected, Say, Stall
from tests.knowledge_sources.providers.test_formats import OPENING, PARAMETERS, READ, ask, step


@pytest.fixture
def answered(monkeypatch):
    """One try at a server that gives this answer. What it was sent is then in `answered.sent`."""
    from knowledge_sources.agent.llm.provider.client import Client

    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GROQ"):
        monkeypatch.setenv(f"{name}_API_KEY", "scripted")

    def answered(model, answer):
        with ScriptedModel(lambda _: answer) as server:
            try:
                return ask(Client(ModelEndpoint(model=model, api_base=server.url), Settings(), 16_000))
            finally:
                answered.sent = [each for each in server.requests if "messages" in each]

    return answered


def test_calls_with_one_id_get_two_and_tools_are_not_strict(answered):
    twice = [{"id": "same", **each} for each in call("read_file", path="b")["tool_calls"] * 2]
    reply = answered("openai/m", {"content": "Next", "tool_calls": twice})
    assert [each.parsed() for each in reply.calls] == [{"path": "b"}] * 2 and reply.calls[0].id != reply.calls[1].id
    (sent,) = answered.sent
    assert (sent["tools"][0]["function"]["parameters"], sent["tools"][0]["function"]["strict"]) == (PARAMETERS, False)
    assert "cache_control" not in str(sent) and "reasoning_effort" not in sent and sent["temperature"] == 0.3


def test_a_server_that_does_not_stream_is_understood(answered):
    choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": "Whole", "reasoning_content": "Hm"}}
    reply = answered("openai/m", Verbatim({"choices": [choice]}))
    assert (reply.content, reply.reasoning.text, len(answered.sent)) == ("Whole", "Hm", 1)
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    message |= {"content": [{"type": "text", "text": "Whole"}], "usage": {"input_tokens": 9, "output_tokens": 7}}
    assert answered("anthropic/m", Verbatim(message)).content == "Whole"
    assert answered.sent[-1]["system"][0]["cache_control"] == {"type": "ephemeral"}


def test_ollama_is_told_the_size_of_the_context(answered):
    message = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "read_file", "arguments": {}}}]}
    whole = {"model": "m", "message": message, "done": True, "prompt_eval_count": 5, "eval_count": 2}
    reply = answered("ollama_chat/m", Verbatim(whole))
    assert (reply.calls[0].name, reply.read) == ("read_file", 5) and reply.calls[0].id
    assert [sent["options"]["num_ctx"] for sent in answered.sent] == [16_000]
    assert answered("ollama_chat/m", Verbatim({"error": "library/m does not support tools"}, 400)).refused_tools


@pytest.mark.parametrize(
    ("model", "status", "message"),
    [
        ("openai/m", 400, "This model's maximum context length is 8192 tokens."),
        ("openai/m", 400, "Your input exceeds the context window of this model."),
        ("anthropic/m", 400, "prompt is too long: 210000 tokens > 200000 maximum"),
        ("gemini/m", 400, "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."),
        ("groq/m", 413, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000"),
    ],
)
def test_an_overflow_is_recognised(answered, model, status, message):
    assert answered(model, HttpError(status, message)).overflowed


def test_what_providers_say_in_their_own_ways(answered):
    def failure(model, answer):
        with pytest.raises(Unavailable) as raised:
            answered(model, answer)
        return raised.value

    def error(status, **fields):
        return Verbatim({"error": {"message": "No", **fields}}, status)

    tomorrow = {"Retry-After": formatdate(time.time() + 86400, usegmt=True)}
    assert failure("openai/m", HttpError(429, "Later", tomorrow)).retry_after == 3600
    assert failure("openai/m", HttpError(429, "Later", {"Retry-After": "soon"})).retry_after == 0
    assert failure("anthropic/m", HttpError(429, "Later", {"Retry-After": "7"})).retry_after == 7
    assert failure("gemini/m", error(429, details=[{"retryDelay": "13s"}])).retry_after == 13
    assert "daily quota" in str(failure("gemini/m", error(429, details=[{"quotaId": "RequestsPerDayPerModel"}])))
    assert "no credit" in str(failure("openai/m", error(429, code="insufficient_quota")))
    assert "no credit" in str(failure("anthropic/m", HttpError(400, "Your credit balance is too low")))
    assert "spend limit" in str(
        failure("anthropic/m", error(429, details={"error_code": "enforced_spend_limit_reached"}))
    )
    assert failure("groq/m", error(400, code="tool_use_failed")).cause is Cause.BAD_REPLY
    assert failure("openai/m", Verbatim(None)).cause is Cause.UNREACHABLE
    assert "safety filter" in answered("openai/m", error(400, code="content_filter")).refusal
    assert answered("openai/m", {"content": None, "refusal": "I cannot."}).refusal == "I cannot."
    with pytest.raises(UsageError, match="refused the key"):
        answered("gemini/m", HttpError(400, "API key not valid. Please pass a valid API key."))


def test_an_unlisted_model_is_moved_to_the_responses_api_when_the_server_asks(mock):
    server = mock(Responses(), [READ])
    client = server.client("openai/next", {"reasoning_effort": "low"})
    ask(client, step(client, OPENING))
    assert [(seen.thoughts, seen.effort) for seen in server.seen] == [([], "low"), ([1], "low")]
    assert all(seen.body["store"] is False for seen in server.seen) and len(server.violations) <= 2


def test_a_server_with_no_responses_api_gets_chat(mock):
    server = mock(Chat(), [READ])
    assert ask(server.client("openai/gpt-5.5")).calls and server.violations == ["Not found"]


def test_what_a_server_refuses_is_left_out_unless_the_user_set_it(mock):
    limit = Rejected("max_tokens is too large: 32000. This model supports at most 16384 completion tokens.")
    server = mock(Chat(), [Rejected("Unknown field: stream_options"), limit, READ])
    assert ask(server.client("openai/m")).calls
    assert server.seen[-1].max_tokens == 16384 and "stream_options" not in server.seen[-1].body
    with pytest.raises(Unavailable, match=r"temperature.*`options`"):
        ask(server.client("openai/m", {"temperature": 0}))


def test_reasoning_that_a_server_will_not_take_is_dropped(mock):
    server = mock(Anthropic(), [READ, Rejected("Invalid `signature` in `thinking` block"), READ])
    client = server.client()
    ask(client, step(client, step(client, OPENING)))
    assert [seen.thoughts for seen in server.seen] == [[], [1], [None], [None, 3]]
    server = mock(DeepSeek(), [READ, Rejected("property 'reasoning_content' is unsupported"), READ])
    client = server.client()
    assert step(client, step(client, OPENING)) and "Thought" not in str(server.seen[-1].body)


def test_a_call_that_had_to_be_altered_ends_the_blocks_before_it(mock):
    server = mock(Anthropic(), [READ, Say("read file!", {"path": "a"}), READ])
    client = server.client()
    ask(client, step(client, step(client, step(client, OPENING))))
    assert (server.seen[-1].thoughts, server.violations) == ([None, None, 3], [])


def test_cancelling_hangs_up(mock):
    cancellation = Cancellation()

    def cancel_and_stall(seen):
        threading.Thread(target=cancellation).start()
        return Stall()

    server = mock(Chat(), cancel_and_stall)
    with cancellation.scope(), pytest.raises(LeaseLost):
        ask(server.client())
    assert server.hung_up.wait(60)


def test_the_clouds_take_each_of_their_usual_credentials(mock, monkeypatch, tmp_path):
    def works(server, model, **options):
        settings = Settings(model=model, api_base=server.url, options=server.format.options | options, max_cost=1)
        check_model(settings, PLANNER)
        return ask(server.client(model, options)).calls

    assert works(mock(Azure(), [READ]), Azure.model)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE", "AWS_ROLE_ARN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    bedrock = mock(Bedrock(), [READ])
    assert works(bedrock, Bedrock.model)
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    with pytest.raises(UsageError, match="AWS_BEARER_TOKEN_BEDROCK"):
        check_model(Settings(model=Bedrock.model), PLANNER)
    (tmp_path / "credentials").write_text(f"[default]\naws_access_key_id = {KEY}\naws_secret_access_key = mock\n")
    assert works(bedrock, Bedrock.model) and bedrock.seen[-1].headers["authorization"].startswith("AWS4")

    vertex = mock(Gemini(), [READ])
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    account = {"type": "service_account", "project_id": "shop", "client_email": "mock@example.com"}
    account["private_key"] = rsa.generate_private_key(65537, 2048).private_bytes(*encoding).decode()
    (tmp_path / "account.json").write_text(json.dumps(account | {"token_uri": f"{vertex.origin}/token"}))
    assert works(vertex, "vertex_ai/gemini-3.5-flash", vertex_credentials=str(tmp_path / "account.json"))
    assert vertex.seen[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("model", "listed_as"),
    [
        ("bedrock/converse/us.anthropic.claude-opus-5-5", "us.anthropic.claude-opus-5-5"),
        ("openrouter/anthropic/claude-opus-5.5", "claude-opus-5-5"),
        ("openai/responses/gpt-5.5", "gpt-5.5"),
    ],
)
def test_a_price_is_found_under_the_model_s_own_name(model, listed_as):
    price, listed = (price_of(Settings(max_cost=1), ModelEndpoint(model=name)) for name in (model, listed_as))
    assert price == listed and 0 < price.cached_input < price.input


def test_litellm_s_guess_at_a_new_model_is_not_free():
    with pytest.raises(UsageError, match="cached_input"):
        price_of(Settings(max_cost=1), ModelEndpoint(model="anthropic/claude-opus-99"))


def test_the_reply_limit_follows_the_model_and_no_change_is_silent():
    from knowledge_sources.agent.llm.provider.listing import listing_of

    def limit(model, context=None, **settings):
        endpoint = ModelEndpoint(model=model)
        return ReplyLimit(Settings(**settings), endpoint, listing_of(endpoint), context, told.append)

    told = []
    assert (limit("openai/gpt-4.1").tokens, limit(Anthropic.model).tokens, told) == (8192, 32_000, [])
    assert limit(Anthropic.model, context=40_000).tokens == 20_000 and "`context_tokens`" in told.pop()
    unlisted = limit("openai/m")
    assert not unlisted.raise_after(Reply(content="A long answer", cut_off=True))
    assert [unlisted.raise_after(Reply(cut_off=True)) and unlisted.tokens for _ in range(4)] == [
        32e3,
        64e3,
        128e3,
        False,
    ]
    assert len(told) == 3 and not limit(Anthropic.model, max_reply_tokens=500).raise_after(Reply(cut_off=True))


def test_options_are_inherited_and_hold_no_key(mock, monkeypatch):
    options = {"reasoning_effort": "low", "extra_headers": {"x-gateway-key": "os.environ/GATEWAY"}}
    agents = {PLANNER: {"options": {"reasoning_effort": "max"}}}
    settings = Settings(model="openai/a", options=options, fallback_models=["openai/b", "gemini/c"], agents=agents)
    own, same_provider, other = (endpoint.options for endpoint in settings.agent(PLANNER).endpoints)
    assert own == same_provider == options | {"reasoning_effort": "max"} and other == {"reasoning_effort": "max"}
    server = mock(Chat(), [Rejected("The pass opensesame has expired")])
    with pytest.raises(UsageError, match="GATEWAY, which is not set"):
        ask(server.client(options=options))
    monkeypatch.setenv("GATEWAY", "opensesame")
    with pytest.raises(Unavailable, match=r"The pass \[GATEWAY\] has"):
        ask(server.client(options=options))
    assert (server.seen[0].headers["x-gateway-key"], server.seen[0].effort) == ("opensesame", "low")
    for wrong in ({"api_key": "a"}, {"extra_headers": {"Authorization": "a"}}, {"extra_headers": {"x": "Bearer a"}}):
        with pytest.raises(ValidationError, match=r"os\.environ/NAME"):
            Settings(options=wrong)


class Waits:
    """A backoff whose pauses pass at once."""

    def __init__(self, redis, has_answered=True):
        self.seconds = 0
        self.told = []
        self.backoff = Backoff(redis, None, 900, lambda: has_answered, self.told.append, self._sleep)

    def _sleep(self, seconds):
        self.seconds += seconds
        for key in self.backoff.redis.keys("maestro:pause:*"):
            self.backoff.redis.pexpire(key, self.backoff.redis.pttl(key) - int(seconds * 1000))

    def tries(self, cause):
        def fail(endpoint):
            tries.append(endpoint)
            raise Unavailable("Down.", cause)

        tries = []
        with pytest.raises(InfrastructureError, match="Down"):
            self.backoff.call([ModelEndpoint(model=cause.name)], fail)
        return len(tries)


def test_an_outage_is_waited_out_and_a_wrong_address_is_not(redis):
    waits = Waits(redis)
    assert waits.tries(Cause.OUTAGE) > 30 and 900 <= waits.seconds < 902 and waits.told
    assert Waits(redis, has_answered=False).tries(Cause.UNREACHABLE) == Waits(redis).tries(Cause.TIMEOUT) == 6
    assert Waits(redis).tries(Cause.LASTING) == 1


def test_one_worker_s_retry_after_holds_for_the_others(redis):
    first, spare = ModelEndpoint(model="a"), ModelEndpoint(model="b")

    def limited(endpoint):
        raise Unavailable("429", Cause.RATE_LIMIT, retry_after=3000)

    with pytest.raises(InfrastructureError, match="takes no calls"):
        Waits(redis).backoff.call([first], limited)
    with pytest.raises(InfrastructureError, match="takes no calls"):
        Waits(redis).backoff.call([first], lambda endpoint: pytest.fail("called during the pause"))
    assert Waits(redis).backoff.call([first, spare], lambda endpoint: Reply(content=endpoint.model)).content == "b"
