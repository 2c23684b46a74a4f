"""Model calls through litellm, and what its errors mean for a run."""

import os
import re
import time
from typing import Any

from blackboard.errors import InfrastructureError, UsageError
from harness.budget import BudgetSpent, Price
from knowledge_sources.llm.messages import Call, Message, Reply, Request
from knowledge_sources.settings import AgentSettings

# Without these, importing litellm downloads files and loads any .env that it finds.
os.environ.update(
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_MODE="PRODUCTION",
)
import litellm

litellm.suppress_debug_info = True

_TRIES = 5
_NO_TOOLS = re.compile(r"not support.{0,40}(tool|function)|(tool|function).{0,60}(not supported|requires --)", re.I)
_PASSING = (408, 409, 429)  # and 5xx


def check(agent: AgentSettings) -> None:
    """Raise UsageError for a model that cannot be called from here. Spends nothing."""
    try:
        litellm.get_llm_provider(agent.model, api_base=agent.api_base or None)
    except litellm.BadRequestError as error:
        raise UsageError(
            f"litellm knows no provider for the model {agent.model!r}. Write it as PROVIDER/NAME, "
            "such as anthropic/NAME, openai/NAME or ollama_chat/NAME."
        ) from error
    found = litellm.validate_environment(agent.model, api_base=agent.api_base or None)
    missing = [name for name in found["missing_keys"] if name.endswith("_KEY")]
    if missing and not found["keys_in_environment"]:
        raise UsageError(f"The model {agent.model} needs a key. Set {' or '.join(missing)} where the worker runs.")


def listed_price(model: str) -> Price | None:
    entry = _listing(model)
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    return Price(input=entry["input_cost_per_token"] * 1e6, output=entry["output_cost_per_token"] * 1e6)


def complete(agent: AgentSettings, request: Request, max_tokens: int, timeout: float) -> Reply:
    options: dict[str, Any] = {
        "max_tokens": min(max_tokens, _listing(agent.model).get("max_output_tokens", max_tokens))
    }
    if request.temperature is not None:
        options["temperature"] = request.temperature
    if request.tools:
        options["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in request.tools]
    if request.reply_schema:
        schema = {"name": "reply", "schema": request.reply_schema}
        options["response_format"] = {"type": "json_schema", "json_schema": schema}
    for tries_left in reversed(range(_TRIES)):
        try:
            response = litellm.completion(
                agent.model,
                [_on_the_wire(message) for message in request.messages],
                api_base=agent.api_base or None,
                timeout=timeout,
                max_retries=0,
                **options,
            )
            return _reply(response, request)
        except litellm.ContextWindowExceededError as error:
            raise BudgetSpent("the conversation no longer fits the model's context") from error
        except Exception as error:
            status = getattr(error, "status_code", 0)
            if request.tools and (_NO_TOOLS.search(str(error)) or isinstance(error, litellm.UnsupportedParamsError)):
                return Reply(refused_tools=True)
            if not tries_left or (status < 500 and status not in _PASSING):
                raise _explained(agent.model, status, error) from error
            time.sleep(2 ** (_TRIES - tries_left) / 4)
    raise AssertionError("the last try returns or raises")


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
    calls = [
        Call(id=call.id or f"call_{index}", name=call.function.name or "", arguments=call.function.arguments or "{}")
        for index, call in enumerate(choice.message.tool_calls or [])
    ]
    reply = Reply(content=choice.message.content or "", calls=calls, cut_off=choice.finish_reason == "length")
    usage = getattr(response, "usage", None)  # where a server gives no figures, budgets count an estimate
    reply.written = getattr(usage, "completion_tokens", 0) or len(reply.model_dump_json()) // 4
    reply.read = getattr(usage, "prompt_tokens", 0) or len(request.model_dump_json()) // 4
    reply.cost = response._hidden_params.get("response_cost") or None
    return reply


def _explained(model: str, status: int, error: Exception) -> Exception:
    said = re.sub(r"litellm\.\w+: ", "", str(error)).strip().partition("\n")[0][:300]
    if status in (401, 403):  # a provider's answer may quote the key, so it is left out
        return UsageError(f"The provider of {model} refused the key (HTTP {status}). Check its key variable.")
    if status == 404:
        return UsageError(f"The provider does not know the model {model}: {said}. Check --model and --api-base.")
    return InfrastructureError(f"The model {model} gave no answer: {said}. Check --api-base and the provider's status.")
