"""One agent's model. Every call is admitted by the budget, and journalled before it is used."""

import threading
from collections.abc import Sequence

from blackboard.errors import InfrastructureError, UsageError
from blackboard.model.events import digest
from blackboard.model.jobs import Job
from blackboard.store.transaction import Transaction
from harness.budget import AgentStopped, BudgetTracker, Price, Tokens, forfeit, release, usage_of
from harness.sandbox.cancellation import on_cancel
from knowledge_sources.agent.llm import small_models, text_protocol
from knowledge_sources.agent.llm.backoff import Backoff, Cause, Unavailable
from knowledge_sources.agent.llm.messages import IMAGE_CHARACTERS, Message, Reply, Request, ToolSpec
from knowledge_sources.agent.llm.reply_limit import ReplyLimit
from knowledge_sources.agent.llm.window import Window
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import ModelEndpoint, Settings

_SLOW_CALL = 3  # seconds after which views say that the model is at work


def check_model(settings: Settings, agent: str) -> None:
    """Raise UsageError unless this agent's models can be called within the run's cap. Spends nothing."""
    if settings.agent(agent).is_program:
        return
    from knowledge_sources.agent.llm.libraries import check_credentials

    for endpoint in settings.agent(agent).endpoints:
        check_credentials(endpoint)
        price_of(settings, endpoint)


def price_of(settings: Settings, endpoint: ModelEndpoint) -> Price | None:
    from knowledge_sources.agent.llm.libraries import listing_of

    listed = listing_of(endpoint).price
    own = settings.prices.get(endpoint.model)
    price = own.with_cache_rates_of(listed) if own else listed
    if price is None and settings.max_cost is not None:
        raise UsageError(
            f"The price of {endpoint.model} is not known, so --max-cost cannot be kept. Name the model that it is, as "
            "`options: {base_model: NAME}`, or add it to the config, in dollars for a million tokens: "
            f"prices: {{{endpoint.model}: {{input: 3, cached_input: 0.3, output: 15}}}}"
        )
    return price


def cost_of(settings: Settings, endpoint: ModelEndpoint, reply: Reply) -> float | None:
    """What the provider reported, or else by the user's `prices`, or else by litellm's."""
    price = price_of(settings, endpoint)
    if price and not reply.cost_is_reported and (reply.cost is None or endpoint.model in settings.prices):
        return price.of(reply.read, reply.written, reply.cached, reply.cache_written)
    return reply.cost


class ModelRefused(AgentStopped):
    """Every model declined to answer, and would again."""


class _Overflow(AgentStopped):
    pass


class Model:
    def __init__(
        self, work: Work, budget_tracker: BudgetTracker, all_files: list[str] | None = None, scope: Sequence[str] = ()
    ) -> None:
        from knowledge_sources.agent.llm.libraries import Client

        self._work = work
        self._budget_tracker = budget_tracker
        self._all_files = all_files
        self._scope = scope
        settings = work.settings
        self._agent = settings.agent(work.job.source)
        self._endpoints = self._agent.endpoints
        self._clients = {each.identity: Client(each, settings, self._agent.context_tokens) for each in self._endpoints}
        listing = self._clients[self._endpoints[0].identity].listing
        context = self._agent.context_tokens or listing.context_tokens
        self._limit = ReplyLimit(settings, self._endpoints[0], listing, context, self._note_limit)
        self._window = Window(context, self._limit.tokens)
        self._backoff = Backoff(
            redis=work.board.redis,
            retries=settings.model_retries,
            longest_wait=settings.model_outage_wait,
            has_answered=lambda: usage_of(work.board).calls > 0,
            on_wait=self._note_wait,
            sleep=self._sleep,
        )
        self._refused_tools = False
        self._activity = ""
        self._logged: set[str] = set()
        self._on_record: set[str] = set()  # the texts that a transcript has

    def reply(self, conversation: list[Message], tools: list[ToolSpec], circling: bool = False) -> Reply:
        self._on_record.update(message.content for message in conversation)
        while True:
            try:
                return self._reply(self._window.show(conversation), tools, circling)
            except _Overflow:
                if self._window.overflowed() > 1:  # The room that is asked for the reply may be what does not fit.
                    self._limit.halve()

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
        """One reply. Asks again after a refusal, if there is another model, and if thinking used up the reply."""

        def call() -> Reply:
            return self._backoff.call(self._endpoints, lambda endpoint: self._pay_for(endpoint, request))

        for message in request.messages:  # The text protocol and the window add messages of their own.
            if message.role in ("system", "user") and message.content not in self._on_record:
                self._on_record.add(message.content)
                self._work.journal.tell("From Maestro", message.content)
        while True:
            reply = self._work.journal.step(Reply, call)
            is_empty = not reply.content.strip() and not reply.calls
            if reply.overflowed:
                raise _Overflow("the request does not fit the model's context")
            if reply.refusal:
                self._pass_over(reply)
            elif not reply.cut_off or not self._limit.raise_after(reply) or not is_empty:
                return reply

    def _pass_over(self, refused: Reply) -> None:
        self._endpoints = [endpoint for endpoint in self._endpoints if endpoint.identity != refused.model]
        if not self._endpoints:
            raise ModelRefused(f"the model refused to answer: {refused.refusal.rstrip('.')}")

    def _pay_for(self, endpoint: ModelEndpoint, request: Request) -> Reply:
        work = self._work
        model = endpoint.model
        sent = request.model_dump_json().encode()
        price = price_of(work.settings, endpoint)
        size = len(sent) + IMAGE_CHARACTERS * sum(bool(message.image) for message in request.messages)
        longest = self._budget_tracker.reserve(size, self._limit.of(request), price)
        work.board.write(lambda _: None)  # This raises once the run is cancelled.
        try:
            reply = self._clients[endpoint.identity].complete(request, longest, lambda after: self._watch(model, after))
        except (Unavailable, AgentStopped) as error:
            self._book_failure(model, error, Tokens(read=len(sent) // 4), price)
            raise
        except UsageError as error:
            work.log_now("MODEL_ERROR", model, status="failed", error=str(error))
            raise
        finally:
            self._show("")
        if reply.refused_tools or reply.overflowed:
            why = "the context overflowed; compacting" if reply.overflowed else "no native tools; using text"
            work.journal.log("MODEL_CALL", model, status="refused", note=why)
            return reply
        reply.cost = cost_of(work.settings, endpoint, reply)
        tokens = Tokens(reply.read, reply.written, reply.cached, reply.thought)
        work.journal.defer(self._budget_tracker.settle(tokens, reply.cost, price))
        work.journal.log(
            "MODEL_CALL", model, note=str(tokens), input_hash=digest(sent), output_hash=digest(repr(reply))
        )
        if reply.refusal:
            work.journal.log("MODEL_ERROR", model, status="refused", error=f"It refused to answer: {reply.refusal}")
        return reply

    def _book_failure(self, model: str, error: Exception, sent: Tokens, price: Price | None) -> None:
        """A call that Maestro ended may be billed in full, and one that broke off for as far as it got."""
        job = self._work.job.id
        chunks = error.chunks if isinstance(error, Unavailable) else 0
        was_ended = not isinstance(error, Unavailable) or error.cause is Cause.TIMEOUT
        so_far = price.of(sent.read, chunks) if price else 0

        def book(tx: Transaction) -> None:
            if not was_ended:
                release(tx, job)
            if was_ended or chunks:
                forfeit(tx, job, at_least=so_far)
            tx.log("MODEL_ERROR", model, status="failed", error=str(error))

        self._work.board.write(book)

    def _watch(self, model: str, seconds: float) -> None:
        self._budget_tracker.check_time()
        if seconds > 60:
            self._show(f"{model} has been at work for {seconds // 60:.0f} min")
        elif seconds > _SLOW_CALL:
            self._show(f"{model} is at work")

    def _show(self, activity: str) -> None:
        """Tell the views what the job waits for. The log gets each sentence once."""

        def write(tx: Transaction) -> None:
            if job := tx.find(Job, self._work.job.id):
                job.activity = activity
            if activity and activity not in self._logged:
                tx.log("MODEL_WAIT", self._work.job.id, note=activity)

        if activity != self._activity:
            self._activity = activity
            self._work.board.write(write)
            self._logged.add(activity)

    def _sleep(self, seconds: float) -> None:
        cancelled = threading.Event()
        with self._budget_tracker.clock_stopped(), on_cancel(cancelled.set):
            cancelled.wait(seconds)

    def _note_wait(self, endpoint: ModelEndpoint) -> None:
        minutes = self._work.settings.model_outage_wait / 60
        self._show(f"waiting out an outage or rate limit of {endpoint.model}, for up to {minutes:.3g} minutes")

    def _note_limit(self, note: str) -> None:
        if not self._work.journal.replaying:
            self._work.journal.log("REPLY_LIMIT", self._agent.model, note=note)
