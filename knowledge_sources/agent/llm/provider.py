"""Model calls through litellm, and what its errors mean for a run."""

import os
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from blackboard.errors import UsageError
from harness.budget import Price
from harness.environment.variables import Variables
from knowledge_sources.agent.llm.backoff import Unavailable
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolCall
from knowledge_sources.settings import ModelEndpoint

# Without these, importing litellm downloads files and loads any .env that it finds.
os.environ.update(
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_MODE="PRODUCTION",
)
import litellm

litellm.suppress_debug_info = True

MAX_REPLY_CHARACTERS = 1_000_000
MAX_CALLS = 64  # in one reply

_NO_TOOLS = re.compile(r"not support.{0,40}(tool|function)|(tool|function).{0,60}(not supported|requires --)", re.I)
_PASSING = (408, 409, 429)  # and 5xx
_OVERFLOW = re.compile(r"context[ _](length|window|size)|maximum context|too many tokens", re.I)  # beyond litellm's own
_NO_CREDIT = "insufficient_quota"  # OpenAI says this with a 429
_BAD_KEY = re.compile(r"API key not valid|API_KEY_INVALID")  # Gemini says this with a 400
_LONGEST_RETRY_AFTER = 3600


def check(endpoint: ModelEndpoint) -> None:
    """Raise UsageError for a model that cannot be called from here. Spends nothing."""
    try:
        litellm.get_llm_provider(endpoint.model, api_base=endpoint.api_base or None)
    except litellm.BadRequestError as error:
        raise UsageError(
            f"litellm knows no provider for the model {endpoint.model!r}. Write it as PROVIDER/NAME, "
            "such as anthropic/NAME, openai/NAME or ollama_chat/NAME."
        ) from error
    found = litellm.validate_environment(endpoint.model, api_base=endpoint.api_base or None)
    missing = [name for name in found["missing_keys"] if name.endswith("_KEY")]
    if missing and not found["keys_in_environment"]:
        raise UsageError(f"The model {endpoint.model} needs a key. Set {' or '.join(missing)} where the worker runs.")


def listed_price(model: str) -> Price | None:
    entry = _listing(model)
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    return Price(input=entry["input_cost_per_token"] * 1e6, output=entry["output_cost_per_token"] * 1e6)


def complete(
    endpoint: ModelEndpoint, request: Request, max_tokens: int, timeout: float, context: int | None = None
) -> Reply:
    """One try. Raises Unavailable, or UsageError for what only the user can mend."""
    model = endpoint.model
    messages = [_on_the_wire(message) for message in request.messages]
    options: dict[str, Any] = {"max_tokens": min(max_tokens, _listing(model).get("max_output_tokens", max_tokens))}
    if request.temperature is not None:
        options["temperature"] = request.temperature
    if request.tools:
        options["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in request.tools]
    if request.reply_schema:
        schema = {"name": "reply", "schema": request.reply_schema}
        options["response_format"] = {"type": "json_schema", "json_schema": schema}
    if context and model.startswith("ollama"):  # else it silently drops what passes its own small default
        options["num_ctx"] = context
    if model.startswith("anthropic/") or ("claude" in model and not model.startswith("openai/")):
        for message in (messages[0], messages[-1]):  # the others cache a repeated prefix unasked
            message["cache_control"] = {"type": "ephemeral"}
    try:
        response = litellm.completion(
            model, messages, api_base=endpoint.api_base or None, timeout=timeout, max_retries=0, **options
        )
        return _reply(response, request)
    except Exception as error:
        status = getattr(error, "status_code", 500)
        said = str(error)
        if isinstance(error, litellm.ContextWindowExceededError) or status == 413:
            return Reply(overflowed=True)
        if request.tools and (_NO_TOOLS.search(said) or isinstance(error, litellm.UnsupportedParamsError)):
            return Reply(refused_tools=True)
        if status == 400 and _OVERFLOW.search(said):
            return Reply(overflowed=True)
        raise _explained(model, status, error) from error


def _listing(model: str) -> dict[str, Any]:
    provider, _, name = model.partition("/")
    listed = litellm.model_cost.get(name) or {}
    return dict(litellm.model_cost.get(model) or (listed if listed.get("litellm_provider") == provider else {}))


def _on_the_wire(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content or (None if message.calls else "(empty)")}
    if message.calls:
        wire["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.call_id:
        wire["tool_call_id"] = message.call_id
    return wire


def _reply(response: Any, request: Request) -> Reply:
    choice = response.choices[0]
    calls: dict[str, ToolCall] = {}
    for index, call in enumerate(choice.message.tool_calls or []):
        id = _storable(call.id)  # kept where possible: Gemini's holds the signature of its reasoning
        id = id if id and id not in calls else f"call_{len(request.messages)}_{index}_"
        calls[id] = ToolCall(
            id=id, name=_storable(call.function.name), arguments=_storable(call.function.arguments or "{}")
        )
    content = _storable(choice.message.content)
    cut_off = choice.finish_reason == "length"
    reply = Reply(content=content, calls=list(calls.values()), cut_off=cut_off)
    size = len(content) + sum(len(call.id + call.name + call.arguments) for call in reply.calls)
    if size > MAX_REPLY_CHARACTERS or len(calls) > MAX_CALLS:
        reply = Reply(cut_off=True)
    usage = getattr(response, "usage", None)  # where a server gives no figures, budgets count an estimate
    read, written = (max(getattr(usage, name, 0) or 0, 0) for name in ("prompt_tokens", "completion_tokens"))
    reply.read = read or len(request.model_dump_json()) // 4
    reply.written = written or size // 4 + 1
    reply.cost = (response._hidden_params.get("response_cost") or None) if read and written else None
    return reply


def _storable(text: str | None) -> str:
    return (text or "").encode(errors="replace").decode()


def _explained(model: str, status: int, error: Exception) -> Exception:
    said = Variables.credentials().hidden(str(error))  # a gateway may quote the key, and this text is stored
    said = re.sub(r"litellm\.\w+: ", "", said).strip().partition("\n")[0].partition(" Traceback")[0][:300]
    if status in (401, 403) or _BAD_KEY.search(str(error)):  # the answer may quote the key, so it is left out
        return UsageError(f"The provider of {model} refused the key (HTTP {status}). Check its key variable.")
    if status == 404:
        return UsageError(f"The provider does not know the model {model}: {said}. Check --model and --api-base.")
    if status == 402 or _NO_CREDIT in f"{error} {getattr(error, 'body', '')}":
        return Unavailable(f"The account for {model} has no credit left. Add some, then resume.", passing=False)
    return Unavailable(
        f"The model {model} gave no answer: {said.rstrip('.')}. Check --api-base and the provider's status.",
        passing=status >= 500 or status in _PASSING,
        limited=status == 429,
        retry_after=min(_retry_after(error), _LONGEST_RETRY_AFTER),
    )


def _retry_after(error: Exception) -> float:
    """Seconds, from the header in either of its forms, or from the body, where Gemini puts them."""
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    if number := re.fullmatch(r"\s*(\d+\.?\d*)\s*", header) or re.search(r"retryDelay\W+(\d+\.?\d*)s", str(error)):
        return float(number[1])
    try:
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except ValueError:
        return 0
