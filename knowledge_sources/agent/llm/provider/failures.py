"""What a provider's error means for a run. litellm's classes are too coarse, so this reads what the server said."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx
import litellm

from blackboard.errors import MaestroError, UsageError
from harness.environment.variables import Variables
from knowledge_sources.agent.llm.backoff import Cause, Unavailable
from knowledge_sources.model_options import variables_in

_NO_TOOLS = r"not support.{0,40}(tool|function)|(tool|function).{0,60}(not supported|requires --)|that support tool use"
_OVERFLOW = (
    r"context[ _](length|window|size|limit)|maximum context|too many (input )?tokens|(prompt|input) is too long"
    r"|input token count.{0,40}exceeds|payload size exceeds"
)
_TOO_LARGE = r"request[ _]too[ _]large"  # for a limit of tokens a minute, so waiting would not help
_NO_CREDIT = (
    r"insufficient[_ ](quota|credits|balance)|credit[_ ]balance|billing_(error|hard_limit|not_active)|BILLING_DISABLED"
    r"|credits are depleted"
)
_SPEND_LIMIT = r"spend(ing)?[_ ](limit|cap)|usage_limit|API usage limits|key limit exceeded|budget (has been )?exceeded"
_DAILY_QUOTA = r"quotaId\W+\w*PerDay"  # Gemini suggests a wait of seconds even then
_BAD_KEY = (
    r"API key (not valid|expired)|API_KEY_INVALID|(invalid|incorrect).{0,12}(api.?key|token)\b|authentication failed"
    r"|security token.{0,40}(invalid|expired)|bearer token has expired|signature we calculated"
)
_NO_CREDENTIALS = r"unable to locate credentials|default credentials were not found|unable to load vertex credentials"
_BLOCKED = (
    r"content[_ ](filter|policy|management policy)|ResponsibleAIPolicy|requires moderation|was flagged|invalid_prompt"
    r"|PROHIBITED_CONTENT|cyber_policy"
)
_BAD_GENERATION = r"tool_use_failed|output_parse_failed|json_validate_failed|invalid sequence as part of ToolUse"
_MESSAGE = re.compile(r"""["'](?:message|Message|error|detail)["']: *("(?:[^"\\]|\\.)+"|'(?:[^'\\]|\\.)+')""")
_LONGEST_RETRY_AFTER = 3600


@dataclass(frozen=True)
class Failure:
    status: int
    text: str  # all that the server and the libraries said
    errors: list[BaseException]  # the outermost first
    headers: Any
    secrets: Variables

    @classmethod
    def of(cls, error: BaseException, options: dict[str, Any]) -> Self:
        errors = list(_chain(error))
        status = getattr(error, "status_code", 500)
        headers = getattr(error, "litellm_response_headers", None) or {}
        texts = [f"{each} {getattr(each, 'body', None) or ''}" for each in errors]
        for each in errors:
            response = getattr(each, "response", None)
            if response is not None and type(each).__module__.partition(".")[0] in ("httpx", "openai"):
                status = response.status_code
                headers = response.headers
                with suppress(RuntimeError):  # it was never read
                    texts.insert(0, response.text)
        secrets = Variables(secrets=Variables.credentials().secrets | variables_in(options))
        return cls(status if isinstance(status, int) else 500, "\n".join(texts), errors, headers, secrets)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.I))

    def is_a(self, *kinds: type[BaseException]) -> bool:
        return any(isinstance(error, kinds) for error in self.errors)

    @property
    def message(self) -> str:
        """The provider's own sentence. A gateway may quote the key, and this text is stored."""
        said = re.sub(r"litellm\.\w+: ", "", str(self.errors[0])).partition(" Traceback")[0]
        if quoted := _MESSAGE.search(self.text):
            said = quoted[1][1:-1]
            with suppress(ValueError):
                said = json.loads(quoted[1])
        said = self.secrets.hidden(said).encode(errors="replace").decode()
        return " ".join(said.split())[:300].rstrip(".")

    @property
    def is_overflow(self) -> bool:
        if self.status == 429:  # Bedrock throttles with "too many tokens"
            return self.says(_TOO_LARGE)
        is_too_long = self.status == 400 and self.says(_OVERFLOW)
        return self.status == 413 or is_too_long or self.is_a(litellm.ContextWindowExceededError)

    @property
    def is_refusal_of_tools(self) -> bool:
        return self.says(_NO_TOOLS) and not self.says(_BAD_GENERATION)

    @property
    def is_safety_block(self) -> bool:
        return self.status != 429 and (self.is_a(litellm.ContentPolicyViolationError) or self.says(_BLOCKED))

    def explained(self, model: str) -> MaestroError:
        said = self.message
        if self.says(_SPEND_LIMIT):
            return Unavailable(f"The account for {model} has reached its spend limit: {said}. Raise it, then resume.")
        if self.status == 402 or self.says(_NO_CREDIT):
            return Unavailable(f"The account for {model} has no credit left: {said}. Add some, then resume.")
        if self.says(_DAILY_QUOTA):
            return Unavailable(f"The daily quota of {model} is used up: {said}. Resume tomorrow.")
        if self.says(_NO_CREDENTIALS):
            return UsageError(f"The model {model} has no credentials: {said}. Set them where the worker runs.")
        if self.status == 401 or (self.status in (400, 403) and self.says(_BAD_KEY)):  # It may quote part of the key.
            return UsageError(f"The provider of {model} refused the key (HTTP {self.status}). Check its key variable.")
        if self.status == 403:
            advice = "Check that the account, its region and its permissions allow this model."
            return Unavailable(f"The provider denies access to {model} (HTTP 403): {said}. {advice}", Cause.FORBIDDEN)
        if self.status == 404:
            return UsageError(f"The provider does not know the model {model}: {said}. Check --model and --api-base.")
        if self.says(_BAD_GENERATION):
            return Unavailable(f"The model {model} wrote a call that its provider rejected: {said}.", Cause.BAD_REPLY)
        if self.status < 500 and self.status not in (408, 409, 424, 429, 498, 499):
            return Unavailable(f"The provider of {model} refused the request: {said}. Check --model and `options`.")
        message = f"The model {model} gave no answer: {said}. Check --api-base and the provider's status."
        return Unavailable(message, self._passing_cause(), min(self._retry_after(), _LONGEST_RETRY_AFTER))

    @property
    def is_silence(self) -> bool:
        """Whether the request went out, and then nothing came for as long as the idle limit."""
        return any(type(error).__name__ == "ReadTimeout" for error in self.errors)

    def _passing_cause(self) -> Cause:
        if self.status == 429:
            return Cause.RATE_LIMIT
        if self.is_a(httpx.TransportError, litellm.APIConnectionError, litellm.Timeout):
            return Cause.UNREACHABLE
        return Cause.OUTAGE if hasattr(self.errors[0], "status_code") else Cause.BAD_REPLY

    def _retry_after(self) -> float:
        """Seconds, from the header in either of its forms, or from the body, where Gemini puts them."""
        header = self.headers.get("retry-after", "")
        if number := re.fullmatch(r"\s*(\d+\.?\d*)\s*", header) or re.search(r"retryDelay\W+(\d+\.?\d*)s", self.text):
            return float(number[1])
        try:
            return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
        except ValueError:
            return 0


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = []
    while error is not None and error not in seen:
        seen.append(error)
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__
