"""The most tokens that a reply may have. Thinking counts towards it, so it grows when that uses it up."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from knowledge_sources.agent.llm.messages import Reply, Request
from knowledge_sources.settings import ModelEndpoint, Settings

if TYPE_CHECKING:
    from knowledge_sources.agent.llm.provider.listing import Listing

_PLAIN = 8192
_REASONING = 32_000
_MOST = 128_000  # for a model whose own limit is not listed
_LEAST = 1024


class ReplyLimit:
    def __init__(
        self,
        settings: Settings,
        endpoint: ModelEndpoint,
        listing: "Listing",
        context: int | None,
        tell: Callable[[str], None],
    ) -> None:
        """`tell` is given each change, with its reason."""
        options: dict[str, Any] = endpoint.options
        own = options.get("max_tokens") or options.get("max_completion_tokens") or settings.max_reply_tokens
        budget = options.get("thinking", {}).get("budget_tokens")
        self._tell = tell
        self._reasons = listing.reasons or "reasoning_effort" in options or "thinking" in options
        default = _REASONING if self._reasons else _PLAIN
        if isinstance(budget, int):
            default = max(default, budget + _PLAIN)
        self._ceiling = min(own or max(_MOST, default), listing.reply_tokens or own or _MOST)
        wanted = min(own or default, self._ceiling)
        self.tokens = wanted
        if context:
            self._ceiling = min(self._ceiling, context * 3 // 4)
            self.tokens = min(wanted, context // 2 if own or self._reasons else context // 3)
        if self.tokens < wanted and (own or self._reasons):
            tell(f"{self.tokens:,} tokens and not {wanted:,}, as the context has {context:,} (`context_tokens`)")

    def of(self, request: Request) -> int:
        """A request's own limit is for the answer alone, so it does not hold for a model that thinks first."""
        return self.tokens if self._reasons else min(self.tokens, request.max_tokens or self.tokens)

    def raise_after(self, cut_off: Reply) -> bool:
        """Give more room if thinking took it. Returns whether there is more now."""
        if not cut_off.thought and not cut_off.reasoning and (cut_off.content.strip() or cut_off.calls):
            return False
        before = (self.tokens, self._reasons)
        self._reasons = True
        self.tokens = min(max(self.tokens * 2, _REASONING), self._ceiling)
        if self.tokens > before[0]:
            self._tell(f"raised to {self.tokens:,} tokens, as thinking used up the reply")
        return (self.tokens, self._reasons) != before

    def halve(self) -> None:
        if self.tokens > _LEAST:
            self.tokens = max(self.tokens // 2, _LEAST)
            self._ceiling = self.tokens
            self._tell(f"lowered to {self.tokens:,} tokens, as the request was too large")
