"""Makes one call and gathers its stream. The caller watches it, and can end it at any moment.

Calls run on one event loop, because only a coroutine can be stopped in the middle of a read.
"""

import asyncio
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

import litellm
from litellm.litellm_core_utils.litellm_logging import Logging

from harness.sandbox.cancellation import on_cancel

_WATCH_SECONDS = 0.25


class NotStreamed(Exception):
    """The server answered a request for a stream with something else."""


@dataclass
class Exchange:
    """One call, and what has come of it so far."""

    arguments: dict[str, Any]
    chunks: list[Any] = field(default_factory=list)
    began: bool = False  # whether the provider took the request

    def run(self, watch: Callable[[], None]) -> Any:
        """Returns litellm's response. `watch` is called a few times a second, and ends the call by raising."""
        future = asyncio.run_coroutine_threadsafe(self._receive(), _event_loop())
        try:
            with on_cancel(future.cancel):
                while not future.cancelled() and not wait([future], _WATCH_SECONDS).done:
                    watch()
            return future.result()
        finally:
            future.cancel()

    async def _receive(self) -> Any:
        answer = await litellm.acompletion(**self.arguments, litellm_logging_obj=_Unlogged.of(self.arguments))
        self.began = True
        if not self.arguments["stream"]:
            return answer
        try:
            return await self._gather(answer)
        finally:
            await answer.aclose()

    async def _gather(self, stream: Any) -> Any:
        headers = stream._hidden_params.get("additional_headers") or {}
        is_json = headers.get("llm_provider-content-type", "").startswith("application/json")
        if is_json and type(stream.completion_stream).__module__.startswith("openai"):
            # Some OpenAI-compatible servers ignore `stream`. The answer is paid for, so it is used.
            response = stream.completion_stream.response
            await response.aread()
            return litellm.ModelResponse(**response.json())
        async for chunk in stream:
            self.chunks.append(chunk)
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise NotStreamed if is_json else ConnectionError("the reply broke off before its end")
        self._name_calls()
        return litellm.stream_chunk_builder(self.chunks, self.arguments["messages"], logging_obj=stream.logging_obj)

    def _name_calls(self) -> None:
        """Give an id to each call that has none, as litellm would drop it."""
        pieces = [piece for chunk in self.chunks for each in chunk.choices for piece in each.delta.tool_calls or []]
        named = {piece.index for piece in pieces if piece.id}
        for piece in pieces:
            if piece.index not in named:
                piece.id = f"call_{uuid.uuid4().hex[:12]}"
                named.add(piece.index)


class _Unlogged(Logging):  # type: ignore[misc]
    """litellm's record of a call, without its callbacks and its pricing. They price a stream three times over."""

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "_Unlogged":
        return cls(
            model=arguments["model"],
            messages=arguments["messages"],
            stream=arguments["stream"],
            call_type="acompletion",
            start_time=datetime.now(),
            litellm_call_id=str(uuid.uuid4()),
            function_id="",
        )

    def _skip(self, *_: Any, **__: Any) -> None:
        pass

    async def _skip_async(self, *_: Any, **__: Any) -> None:
        pass

    response_cost_calculator = pre_call = post_call = success_handler = failure_handler = _skip
    dispatch_success_handlers = dispatch_failure_handlers = async_success_handler = async_failure_handler = _skip_async


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model-calls", daemon=True).start()
    return loop
