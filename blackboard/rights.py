"""What a knowledge source may write."""

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from blackboard.errors import Forbidden

GUARDED = frozenset({"run", "req", "contract", "epoch", "attempt", "verdict", "memory", "job", "snapshot"})
"""The kinds that decide a run. All others, such as spending and a plugin's own, are open to every source."""


@dataclass(frozen=True)
class Rights:
    """Each grant is a key pattern, then perhaps the only fields that may change: `req:* status feedback`."""

    grants: tuple[str, ...]
    denied: frozenset[str] = frozenset()  # keys that no grant reaches

    def check(self, agent: str, name: str, fields: Collection[str]) -> None:
        """Raise Forbidden unless these fields of the entity at `name` may be written."""
        if name.partition(":")[0] not in GUARDED:
            return
        beyond = set(fields)
        for pattern, *allowed in map(str.split, self.grants):
            if name not in self.denied and fnmatchcase(name, pattern):
                beyond = beyond - set(allowed) if allowed else set()
        if beyond:
            raise Forbidden(
                f"{agent} has no right to write {', '.join(sorted(beyond))} of {name}, so nothing was written. "
                "A source declares its rights in `writes`."
            )
