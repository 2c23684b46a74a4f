"""Tries a call again, and on other models. A pause is kept in Redis, so that all workers of all runs keep to it."""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from redis import Redis

from blackboard.errors import InfrastructureError
from blackboard.model.events import digest
from knowledge_sources.agent.llm.messages import Reply
from knowledge_sources.settings import ModelEndpoint

_LONGEST_STEP = 30  # seconds between tries, unless the provider asks for more
_PATIENCE = 5  # seconds of a pause that are sat out although another model is free
_RETRIES_BEFORE_FALLBACK = 2
_REST = 60  # seconds for which a model that was given up is passed over
_RATE_LIMIT_WEIGHT = 0.25  # of a retry: a rate limit passes by itself


class Unavailable(InfrastructureError):
    """One try failed."""

    def __init__(self, message: str, passing: bool, limited: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.passing = passing
        self.limited = limited
        self.retry_after = retry_after


@dataclass(frozen=True)
class Backoff:
    redis: Redis
    retries: int
    longest_wait: float
    on_failure: Callable[[ModelEndpoint, Unavailable], None]
    check_time: Callable[[], None]

    def call(self, endpoints: list[ModelEndpoint], attempt: Callable[[ModelEndpoint], Reply]) -> Reply:
        left = list(endpoints)
        waited = 0.0
        failures: dict[str, list[float]] = defaultdict(list)  # the weight of each
        while True:
            endpoint, pause = self._soonest(left)
            if pause:
                if waited + pause > self.longest_wait + _LONGEST_STEP:
                    raise InfrastructureError(
                        f"The provider of {endpoint.model} takes no calls for another {pause:.0f} s, which is more "
                        "than `model_timeout` leaves. Resume the run later, or set `fallback_models`."
                    )
                self.check_time()
                time.sleep(nap := min(pause + random.uniform(0, 0.1), 1))
                waited += nap
                continue
            try:
                return attempt(endpoint)
            except Unavailable as error:
                self.check_time()  # a call that the task's own clock cut short is no fault of the provider
                self.on_failure(endpoint, error)
                key = _key(endpoint)
                failures[key].append(_RATE_LIMIT_WEIGHT if error.limited else 1)
                allowed = min(self.retries, _RETRIES_BEFORE_FALLBACK) if len(left) > 1 else self.retries
                if error.passing and sum(failures[key]) <= allowed:
                    self._pause(key, error.retry_after or min(2 ** len(failures[key]) / 4, _LONGEST_STEP))
                elif len(left) > 1:
                    left.remove(endpoint)
                    self._pause(_key(endpoint, "rest"), _REST)
                else:
                    raise

    def _soonest(self, endpoints: list[ModelEndpoint]) -> tuple[ModelEndpoint, float]:
        """The model to try next, and the seconds until it may be."""
        pauses = [(endpoint, self._left(_key(endpoint))) for endpoint in endpoints]
        for endpoint, pause in pauses[:-1]:
            if pause <= _PATIENCE and not self._left(_key(endpoint, "rest")):
                return endpoint, pause
        return min(reversed(pauses), key=lambda each: each[1])

    def _left(self, key: str) -> float:
        return max(self.redis.pttl(key), 0) / 1000

    def _pause(self, key: str, seconds: float) -> None:
        if seconds > self._left(key):
            self.redis.set(key, "", px=int(seconds * 1000) + 1)


def _key(endpoint: ModelEndpoint, kind: str = "pause") -> str:
    return f"maestro:{kind}:{digest(f'{endpoint.model} {endpoint.api_base}')}"
