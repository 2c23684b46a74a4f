"""One model at one address. It sends what the model's listing allows, and learns from what the server refuses."""

import os
import re
import time
from collections.abc import Callable
from typing import Any

from litellm.responses.bridge_check import responses_api_bridge_check

from blackboard.errors import MaestroError
from harness.budget import AgentStopped
from knowledge_sources.agent.llm.backoff import Cause, Unavailable
from knowledge_sources.agent.llm.messages import Reply, Request
from knowledge_sources.agent.llm.provider.failures import Failure
from knowledge_sources.agent.llm.provider.history import on_the_wire, with_images
from knowledge_sources.agent.llm.provider.listing import listing_of, make_known
from knowledge_sources.agent.llm.provider.replies import reply_of
from knowledge_sources.agent.llm.provider.transport import Exchange, NotStreamed
from knowledge_sources.model_options import with_variables
from knowledge_sources.settings import ModelEndpoint, Settings

DEFAULT_EFFORT = "high"

_OPTIONAL = {
    "temperature": r"temperature",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(ing)?\b",
    "strict": r"\bstrict\b",
    "response_format": r"response_format|json_schema|output_(config\.)?format|response_?schema|text\.format",
    "reasoning_effort": r"effort|\bthinking\b",
    "max_tokens": r"max_completion_tokens\W+instead",
}
"""What Maestro sends unasked and can do without, and the words with which a server refuses it."""

_USE_RESPONSES = r"v1/responses|responses api"
_STALE_REASONING = r"signature|encrypted.content|item with id|item '\w+' of type|blocks.{0,60}cannot be modified"
_UNWANTED_REASONING = r"reasoning_(content|details)(?!.{0,40}(must|missing|required))"
_REPLY_LIMIT = r"max_(completion_|output_)?tokens|maxOutputTokens|maximum tokens you requested"


class Client:
    def __init__(self, endpoint: ModelEndpoint, settings: Settings, context_tokens: int | None = None) -> None:
        self.endpoint = endpoint
        self.listing = listing_of(endpoint)
        self.longest_reply = self.listing.reply_tokens
        self._settings = settings
        self._context_tokens = context_tokens
        self._refused: set[str] = set()
        self._reasoning_from = 0
        self._use_responses: bool | None = None  # None until a server has refused one of the two APIs

    def complete(self, request: Request, max_tokens: int, watch: Callable[[float], None]) -> Reply:
        """One try. Raises Unavailable, or UsageError for what only the user can fix.

        `watch` is given the seconds that have passed, and can end the call by raising.
        """
        started = time.monotonic()

        def keep_deadline() -> None:
            seconds = time.monotonic() - started
            watch(seconds)
            if seconds > self._settings.model_timeout:
                raise self._timed_out("did not finish within", "model_timeout")

        while True:
            exchange = Exchange(self._arguments(request, min(max_tokens, self.longest_reply or max_tokens)))
            try:
                reply = reply_of(exchange.run(keep_deadline), exchange.chunks, request, self.listing)
            except (MaestroError, AgentStopped):
                raise
            except Exception as error:
                failure = Failure.of(error, self.endpoint.options)
                if self._adapt(failure, exchange.arguments):
                    continue
                reply = self._outcome(failure, exchange, request)
            reply.model = self.endpoint.identity
            return reply

    def _outcome(self, failure: Failure, exchange: Exchange, request: Request) -> Reply:
        """The reply that stands for a failure which the caller can get past. Any other is raised."""
        if failure.is_silence:
            is_idle_limit = self._settings.model_idle_timeout < self._settings.model_timeout
            raise self._timed_out("sent nothing for", "model_idle_timeout" if is_idle_limit else "model_timeout")
        if failure.is_overflow:
            return Reply(overflowed=True)
        if failure.is_safety_block:
            return Reply(refusal=f"its safety filter blocked the request ({failure.message})")
        if request.tools and failure.is_refusal_of_tools:
            return Reply(refused_tools=True)
        error = failure.explained(self.endpoint.model)
        if isinstance(error, Unavailable):
            error.chunks = len(exchange.chunks)
        raise error from failure.errors[0]

    def _timed_out(self, what: str, setting: str) -> Unavailable:
        limit = f"{getattr(self._settings, setting):g} s"
        message = f"The model {self.endpoint.model} timed out: it {what} {limit}. Raise `{setting}` if it is only slow."
        return Unavailable(message, Cause.TIMEOUT)

    def _arguments(self, request: Request, max_tokens: int) -> dict[str, Any]:
        """The arguments of litellm's `completion` for this request."""
        arguments = {name: value for name, value in self._defaults(request).items() if name not in self._refused}
        arguments |= self._own_options()
        arguments["stream"] = arguments.get("stream", False)
        if not arguments["stream"]:
            arguments.pop("stream_options", None)
        arguments["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = max_tokens
        if request.tools:
            strict = {} if "strict" in self._refused else {"strict": False}  # The Responses API takes true otherwise.
            arguments["tools"] = [
                {"type": "function", "function": tool.model_dump() | strict} for tool in request.tools
            ]
        model = self.endpoint.model
        if self._goes_to_responses(arguments):
            name = self.listing.name.removeprefix("responses/")
            make_known(self.listing.provider, name)
            model = f"{self.listing.provider}/responses/{name}"
            # The provider keeps nothing, so a resumed run needs nothing from it.
            stateless = {"store": False, "include": ["reasoning.encrypted_content"]}
            arguments["extra_body"] = stateless | arguments.get("extra_body", {})
        return arguments | {
            "model": model,
            "messages": self._messages(request),
            "api_base": self.endpoint.api_base or None,
            "timeout": min(self._settings.model_idle_timeout, self._settings.model_timeout),  # for each read
            "max_retries": 0,
        }

    def _defaults(self, request: Request) -> dict[str, Any]:
        defaults: dict[str, Any] = {"stream": True, "stream_options": {"include_usage": True}}
        options: dict[str, Any] = self.endpoint.options
        own = {*options, *options.get("extra_body", {})}
        sets_effort = bool(own & {"reasoning_effort", "reasoning", "thinking", "output_config"})
        if self.listing.reasons and not sets_effort:
            defaults["reasoning_effort"] = DEFAULT_EFFORT
        if request.temperature is not None and self.listing.takes_temperature and not sets_effort:
            defaults["temperature"] = request.temperature
        if request.reply_schema:
            schema = {"name": "reply", "schema": request.reply_schema}
            defaults["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._context_tokens and self.listing.provider.startswith("ollama"):
            defaults["num_ctx"] = self._context_tokens  # else it silently drops what passes its own small default
        return defaults

    def _own_options(self) -> dict[str, Any]:
        options: dict[str, Any] = with_variables(self.endpoint.options)
        for name in ("max_tokens", "max_completion_tokens"):  # The caller has taken these into account.
            options.pop(name, None)
        if self.listing.key and not self.listing.reasons:  # A run's effort also reaches models that have none.
            options.pop("reasoning_effort", None)
        elif "reasoning_effort" in options and not self.listing.reasons:  # litellm would refuse it, for want of a row
            options["allowed_openai_params"] = ["reasoning_effort", *options.get("allowed_openai_params", [])]
        return options

    def _messages(self, request: Request) -> list[dict[str, Any]]:
        reasoning_from = len(request.messages) if "reasoning" in self._refused else self._reasoning_from
        messages = on_the_wire(request, self.endpoint.identity, reasoning_from)
        if self.listing.takes_images and "images" not in self._refused:
            messages = with_images(request, messages)
        is_claude = "claude" in self.listing.name + self.listing.key and self.listing.provider != "openai"
        if is_claude or self.listing.provider == "anthropic":  # The others cache a repeated prefix unasked.
            for message in (messages[0], messages[-1]):
                message["cache_control"] = {"type": "ephemeral"}
        return messages

    def _goes_to_responses(self, arguments: dict[str, Any]) -> bool:
        """Whether to use the Responses API.

        OpenAI's chat API returns no reasoning, but another server may have only that.
        """
        listing = self.listing
        if listing.provider not in ("openai", "azure"):
            return False
        if self._use_responses is not None:
            return self._use_responses
        if not listing.reasons:
            return listing.name.startswith("responses/")
        address = self.endpoint.api_base or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
        if listing.provider == "openai" and listing.has_responses_api and not address:
            return True
        route, _ = responses_api_bridge_check(
            listing.name,
            listing.provider,
            tools=arguments.get("tools"),
            reasoning_effort=arguments.get("reasoning_effort"),
        )
        return bool(route.get("mode") == "responses")

    def _adapt(self, failure: Failure, sent: dict[str, Any]) -> bool:
        """Change what the next request will be, if the server's answer shows how. Each change is made once."""
        if failure.is_a(NotStreamed):
            return self._do_without("stream")
        if failure.status not in (400, 404, 422) or failure.is_safety_block:
            return False
        if self._use_responses is None and self.listing.provider in ("openai", "azure"):
            if "/responses/" not in sent["model"] and failure.says(_USE_RESPONSES):
                self._use_responses = True
                return True
            if "/responses/" in sent["model"] and failure.status == 404 and not failure.says(_STALE_REASONING):
                self._use_responses = False
                self._refused.add("reasoning_effort")  # with which litellm would choose the Responses API again
                return True
        if failure.is_overflow:
            return False
        if failure.says(_STALE_REASONING) and self._reasoning_from < len(sent["messages"]):
            self._reasoning_from = len(sent["messages"])
            return True
        if re.search(_UNWANTED_REASONING, failure.message) and self._do_without("reasoning"):
            return True
        has_images = any(isinstance(message["content"], list) for message in sent["messages"])
        if has_images and failure.says(r"image|vision|multimodal") and self._do_without("images"):
            return True
        for name, words in _OPTIONAL.items():
            is_ours = name == "strict" or (name in sent and name not in self.endpoint.options)
            if is_ours and re.search(words, failure.message, re.I) and self._do_without(name):
                return True
        return self._lower_reply_limit(failure, sent.get("max_tokens") or sent["max_completion_tokens"])

    def _do_without(self, name: str) -> bool:
        is_new = name not in self._refused
        self._refused.add(name)
        return is_new

    def _lower_reply_limit(self, failure: Failure, sent: int) -> bool:
        limits = [number for number in map(int, re.findall(r"\b\d{4,6}\b", failure.message)) if number < sent]
        if not limits or not re.search(_REPLY_LIMIT, failure.message, re.I):
            return False
        self.longest_reply = max(limits)
        return True
