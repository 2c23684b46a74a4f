"""One agent's model. Every call is admitted by the budget, and journalled before it is used."""

from collections.abc import Sequence

from blackboard.errors import InfrastructureError, UsageError
from blackboard.events import digest
from harness.budget import Meter, Price
from knowledge_sources.llm import text_protocol
from knowledge_sources.llm.messages import Message, Reply, Request, ToolSpec
from knowledge_sources.settings import Settings
from knowledge_sources.work import Work


def check_model(settings: Settings, agent: str) -> None:
    """Raise UsageError unless this agent's model can be called within the run's cap. Spends nothing."""
    from knowledge_sources.llm import provider

    provider.check(settings.agent(agent))
    _price(settings, agent)


def _price(settings: Settings, agent: str) -> Price | None:
    from knowledge_sources.llm import provider

    model = settings.agent(agent).model
    price = settings.prices.get(model) or provider.listed_price(model)
    if price is None and settings.max_cost is not None:
        raise UsageError(
            f"The price of {model} is not known, so --max-cost cannot be kept. Add it to the config, in dollars for a "
            f"million tokens: prices: {{{model}: {{input: 3, output: 15}}}}"
        )
    return price


class Model:
    def __init__(self, work: Work, meter: Meter, all_files: list[str] | None = None, scope: Sequence[str] = ()) -> None:
        self._work, self.meter, self._all_files, self._scope = work, meter, all_files, scope
        self._agent = work.settings.agent(work.job.source)
        self.native = self._agent.protocol != "text"

    def reply(self, messages: list[Message], tools: list[ToolSpec]) -> Reply:
        if self.native:
            reply = self.ask(Request(messages=messages, tools=tools))
            if not reply.refused_tools:
                return reply
            if self._agent.protocol == "native":
                raise InfrastructureError(f"{self._agent.model} refuses native tool calls. Set `protocol: text`.")
            self.native = False
        if self._all_files is not None:
            tools = text_protocol.essential(messages, tools, self._all_files, self._scope)
        return text_protocol.reply(self.ask, messages, tools)

    def ask(self, request: Request) -> Reply:
        return self._work.journal.step(Reply, lambda: self._pay_for(request))

    def _pay_for(self, request: Request) -> Reply:
        from knowledge_sources.llm import provider

        work, model, sent = self._work, self._agent.model, request.model_dump_json().encode()
        price = _price(work.settings, work.job.source)
        longest = min(work.settings.max_reply_tokens, request.max_tokens or work.settings.max_reply_tokens)
        longest = self.meter.reserve(len(sent), longest, price)
        try:
            timeout = min(work.settings.model_timeout, self.meter.seconds_left())
            reply = provider.complete(self._agent, request, longest, timeout)
        except InfrastructureError:
            self.meter.check_time()  # a call that the task's own clock cut short is no fault of the provider
            raise
        if reply.refused_tools:
            work.journal.log("MODEL_CALL", model, status="refused", note="no native tools; using the text protocol")
            return reply
        if price and (reply.cost is None or model in work.settings.prices):
            reply.cost = price.of(reply.read, reply.written)
        work.journal.defer(self.meter.settle(reply.read + reply.written, reply.cost))
        note = f"{reply.read} tokens in, {reply.written} out"
        work.journal.log("MODEL_CALL", model, note=note, input_hash=digest(sent), output_hash=digest(repr(reply)))
        return reply
