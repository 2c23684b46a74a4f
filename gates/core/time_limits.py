"""How long a project's build and tests may take, where the user has set no limit."""

from pydantic import BaseModel

from gates.core.cache import Cache

GENEROUS = 1800  # seconds; the limit until a build or suite has been timed once
_MULTIPLE = 5
_MARGIN = 120  # seconds, for new tests and a busy machine


class _Timing(BaseModel):
    seconds: float
    lasting: bool = True


def limit(cache: Cache, what: str) -> float:
    seconds = longest(cache, what)
    return GENEROUS if seconds is None else round(_MARGIN + _MULTIPLE * seconds)


def record(cache: Cache, what: str, seconds: float) -> None:
    """Store the time of a build or a whole suite, if it is the longest so far.

    Call this only for one that worked, as an early failure says nothing about the time needed.
    """
    if seconds > (longest(cache, what) or 0):
        cache[f"seconds {what}"] = _Timing(seconds=seconds).model_dump_json()


def longest(cache: Cache, what: str) -> float | None:
    stored = cache.get(f"seconds {what}")
    return _Timing.model_validate_json(stored).seconds if stored else None
