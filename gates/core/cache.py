"""The interface of the cache that holds gate and test results."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)


class Cache(Protocol):
    """Results by key, as JSON objects. A dict will do."""

    def get(self, key: str, /) -> str | None: ...
    def __setitem__(self, key: str, value: str, /) -> None: ...


def cached(
    cache: Cache, key: str, kind: type[M], produce: Callable[[], M], keep: Callable[[M], bool] = lambda _: True
) -> M:
    """The value cached under `key`, or else the result of `produce`, which is cached if `keep` accepts it.

    An exception is not cached, so a time-out or a missing tool is tried again next time.
    """
    if stored := cache.get(key):
        return kind.model_validate_json(stored)
    value = produce()
    if keep(value):
        cache[key] = value.model_dump_json()
    return value
