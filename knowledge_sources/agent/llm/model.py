"""One agent's model. Every call is admitted by the budget, and journalled before it is used."""

import math
from collections.abc import Sequence

from blackboard.errors import InfrastructureError, UsageError
from blackboard.model.events import digest
from harness.budget import AgentStopped, BudgetTracker, Price
from knowledge_sources.agent.llm import small_models, text_protocol
from knowledge_sources.agent.llm.backoff import Backoff, Unavailable
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolSpec
from knowledge_sources.agent.llm.window import Window
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import ModelEndpoint, Settings


def check_model(settings: Settings, agent: str) -> None:
    """Raise UsageError unless this agent's models can be called within the run's cap. Spends nothing."""
    from knowledge_sources.agent.llm import provider

    for endpoint in settings.agent(agent).endpoints:
        provider.check(endpoint)
        _price(settings, endpoint.model)


def _price(settings: Settings, model: str) -> Price | None:
    from knowledge_sources.agent.llm import provider

    price = settings.prices.get(model) or provider.listed_price(model)
    if price is None and settings.max_cost is not None:
        raise UsageError(
            f"The price of {model} is not known, so --max-cost cannot be kept. Add it to the config, in dollars for a "
            f"million tokens: prices: {{{model}: {{input: 3, output: 15}}}}"
        )
    return price


class _Overflow(AgentStopped):
    pass


class Model:
    def __init__(
        self, work: Work, budget_tracker: BudgetTracker, all_files: list[str] | None = None, scope: Sequence[str] = ()
    ) -> None:
        self._work = work
        self._budget_tracker = budget_tracker
        self._all_files = all_files
        self._scope = scope
        settings = work.settings
        self._agent = work.settings.agent(work.job.source)
        self._window = Window(self._agent.context_tokens, settings.max_reply_tokens)
        self._backoff = Backoff(
            work.board.redis,
            settings.model_retries,
            settings.model_timeout,
            self._note_failure,
            budget_tracker.check_time,
        )
        self._refused_tools = False

    def reply(self, conversation: list[Message], tools: list[ToolSpec], circling: bool = False) -> Reply:
        while True:
            try:
                return self._reply(self._window.show(conversation), tools, circling)
            except _Overflow:
                self._window.overflowed()

    def _reply(self, messages: list[Message], tools: list[ToolSpec], circling: bool) -> Reply:
        if self._agent.protocol != "text" and not self._refused_tools:
            reply = self.ask(Request(messages=messages, tools=tools))
            if not reply.refused_tools:
                return reply
            if self._agent.protocol == "native":
                raise InfrastructureError(f"{self._agent.model} refuses native tool calls. Set `protocol: text`.")
            self._refused_tools = True
        if self._refused_tools and self._agent.is_small:  # A small model loses its way among choices.
            tools = tools[-1:] if circling else tools
            if self._all_files is not None:
                return small_models.reply(self.ask, messages, tools, self._all_files, self._scope)
        return text_protocol.reply(self.ask, messages, tools)

    def ask(self, request: Request) -> Reply:
        def call() -> Reply:
            return self._backoff.call(self._agent.endpoints, lambda endpoint: self._pay_for(endpoint, request))

        reply = self._work.journal.step(Reply, call)
        if reply.overflowed:
            raise _Overflow("the request does not fit the model's context")
        return reply

    def _pay_for(self, endpoint: ModelEndpoint, request: Request) -> Reply:
        from knowledge_sources.agent.llm import provider

        work = self._work
        model = endpoint.model
        sent = request.model_dump_json().encode()
        price = _price(work.settings, model)
        longest = self._window.reply_tokens
        longest = self._budget_tracker.reserve(len(sent), min(longest, request.max_tokens or longest), price)
        reply = provider.complete(endpoint, request, longest, self._timeout(), self._agent.context_tokens)
        if reply.refused_tools or reply.overflowed:
            why = "the context overflowed; compacting" if reply.overflowed else "no native tools; using text"
            work.journal.log("MODEL_CALL", model, status="refused", note=why)
            return reply
        if price and (reply.cost is None or model in work.settings.prices):
            reply.cost = price.of(reply.read, reply.written)
        work.journal.defer(self._budget_tracker.settle(reply.read + reply.written, reply.cost))
        note = f"{reply.read} tokens in, {reply.written} out"
        work.journal.log("MODEL_CALL", model, note=note, input_hash=digest(sent), output_hash=digest(repr(reply)))
        return reply

    def _timeout(self) -> float:
        """In round figures, because litellm builds a new HTTP client for each new value."""
        left = self._budget_tracker.seconds_left()
        return min(self._work.settings.model_timeout, left // 60 * 60 or max(math.ceil(left), 1))

    def _note_failure(self, endpoint: ModelEndpoint, error: Unavailable) -> None:
        self._work.board.log("MODEL_ERROR", endpoint.model, status="failed", error=str(error))
