"""Tries a call again, and on other models. A pause is kept in Redis, so that all workers of all runs keep to it."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from redis import Redis

from blackboard.errors import InfrastructureError, UsageError
from blackboard.model.events import digest
from knowledge_sources.agent.llm.messages import Reply
from knowledge_sources.settings import ModelEndpoint

_LONGEST_STEP = 30  # seconds between tries, unless the provider asks for more
_PATIENCE = 5  # seconds of a pause that are sat out although another model is free
_SHORT_WAIT = 1  # seconds that are not worth a word
_RETRIES = 5  # of a failure that waiting is unlikely to end
_RETRIES_BEFORE_FALLBACK = 2
_REST = 60  # seconds for which a model that keeps failing is passed over
_RATE_LIMITS_PER_RETRY = 4  # a rate limit passes by itself


class Cause(Enum):
    LASTING = auto()  # such as no credit
    FORBIDDEN = auto()
    RATE_LIMIT = auto()
    OUTAGE = auto()
    UNREACHABLE = auto()  # an outage, or a wrong address
    TIMEOUT = auto()
    BAD_REPLY = auto()


class Unavailable(InfrastructureError):
    """One try failed."""

    def __init__(self, message: str, cause: Cause = Cause.LASTING, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause = cause
        self.retry_after = retry_after
        self.chunks = 0  # of the reply, that came before the failure
        if cause is Cause.FORBIDDEN:
            self.exit_code = UsageError.exit_code

    @property
    def passing(self) -> bool:
        return self.cause not in (Cause.LASTING, Cause.FORBIDDEN)


@dataclass(frozen=True)
class Backoff:
    redis: Redis
    retries: int | None  # None: an outage is bounded by `longest_wait` alone
    longest_wait: float
    has_answered: Callable[[], bool]  # whether any model has, in this run
    on_wait: Callable[[ModelEndpoint], None]  # called again and again, unless the wait is short
    sleep: Callable[[float], None]

    def call(self, endpoints: list[ModelEndpoint], attempt: Callable[[ModelEndpoint], Reply]) -> Reply:
        left = list(endpoints)
        waited = 0.0
        failures: Counter[tuple[str, Cause]] = Counter()
        last = ""
        while True:
            endpoint, pause = self._soonest(left)
            if pause:
                self._check_patience(endpoint, waited, pause, last)
                nap = min(pause + random.uniform(0, 0.1), 1)
                if waited + pause > _SHORT_WAIT:
                    self.on_wait(endpoint)
                self.sleep(nap)
                waited += nap
                continue
            try:
                return attempt(endpoint)
            except Unavailable as error:
                last = str(error)
                failures[endpoint.identity, error.cause] += 1
                own = {cause: count for (model, cause), count in failures.items() if model == endpoint.identity}
                is_given_up = not error.passing or self._has_no_retry_left(own)
                if is_given_up and len(left) == 1:
                    raise
                if is_given_up or _weight(own) > _RETRIES_BEFORE_FALLBACK:
                    self._pause(_key(endpoint, "rest"), _REST)
                if is_given_up:
                    left.remove(endpoint)
                else:
                    step = min(2 ** min(sum(own.values()), 10) / 4, _LONGEST_STEP)
                    self._pause(_key(endpoint), error.retry_after or min(step, max(self.longest_wait - waited, 0.5)))

    def _has_no_retry_left(self, failures: dict[Cause, int]) -> bool:
        if self.retries is not None:
            return _weight(failures) > self.retries
        counted = [Cause.TIMEOUT, Cause.BAD_REPLY]
        if Cause.UNREACHABLE in failures and not self.has_answered():
            counted.append(Cause.UNREACHABLE)
        return sum(failures.get(cause, 0) for cause in counted) > _RETRIES

    def _check_patience(self, endpoint: ModelEndpoint, waited: float, pause: float, last_error: str) -> None:
        advice = "Resume the run later, or set `fallback_models`."
        if waited >= self.longest_wait and last_error:
            raise InfrastructureError(f"{last_error} Maestro waited {waited:.0f} s (`model_outage_wait`). {advice}")
        if waited + pause > self.longest_wait + _LONGEST_STEP:
            raise InfrastructureError(
                f"The provider of {endpoint.model} takes no calls for another {pause:.0f} s, which is more "
                f"than `model_outage_wait` leaves. {advice}"
            )

    def _soonest(self, endpoints: list[ModelEndpoint]) -> tuple[ModelEndpoint, float]:
        """The model to try next, and the seconds until it may be."""
        pauses = [(endpoint, self._left(_key(endpoint))) for endpoint in endpoints]
        for endpoint, pause in pauses if len(pauses) > 1 else []:
            if pause <= _PATIENCE and not self._left(_key(endpoint, "rest")):
                return endpoint, pause
        return min(reversed(pauses), key=lambda each: each[1])

    def _left(self, key: str) -> float:
        return max(self.redis.pttl(key), 0) / 1000

    def _pause(self, key: str, seconds: float) -> None:
        if seconds > self._left(key):
            self.redis.set(key, "", px=int(seconds * 1000) + 1)


def _weight(failures: dict[Cause, int]) -> float:
    """How many retries these failures count for."""
    return sum(
        count / _RATE_LIMITS_PER_RETRY if cause is Cause.RATE_LIMIT else count for cause, count in failures.items()
    )


def _key(endpoint: ModelEndpoint, kind: str = "pause") -> str:
    return f"maestro:{kind}:{digest(f'{endpoint.model} {endpoint.api_base}')}"
