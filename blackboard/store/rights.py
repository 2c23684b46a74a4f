"""What a knowledge source may write."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from blackboard.errors import Forbidden

_RULINGS = {"approval", "scope", "appeal", "dispute", "verdict"}
_STEERING = {"wish", "pull_request"}
GUARDED = frozenset({"run", "req", "contract", "memory", "epoch", "attempt", "job", "snapshot", *_STEERING, *_RULINGS})
"""The kinds that decide a run. All others, such as spending and a plugin's own, are open to every source."""


@dataclass(frozen=True)
class Rights:
    """The writes that one job may make.

    Each grant is a key pattern, optionally followed by the only fields that may change: `req:* status feedback`.
    `status=A|B` allows only those values, and `*` stands for the fields that the grant does not name.
    """

    grants: tuple[str, ...]
    owned: tuple[str, ...] = ()  # key patterns of entities that it may write only while it is their `owner`

    def check(self, agent: str, name: str, fields: Mapping[str, str], stored: Mapping[str, str]) -> None:
        """Raise Forbidden unless the entity at `name`, which holds `stored`, may be given these fields."""
        if name.partition(":")[0] not in GUARDED:
            return
        owners = {stored.get("owner", agent), fields.get("owner", agent)}
        if owners == {agent} and any(fnmatchcase(name, pattern) for pattern in self.owned):
            return
        beyond = set(fields)
        for pattern, *terms in map(str.split, self.grants):
            if fnmatchcase(name, pattern):
                beyond = {field for field in beyond if not _allows(terms or ["*"], field, fields[field])}
        if beyond:
            raise Forbidden(
                f"{agent} has no right to write {', '.join(sorted(beyond))} of {name}, so nothing was written. "
                "A source declares its rights in `writes`."
            )


def _allows(terms: list[str], field: str, value: str) -> bool:
    for name, limited, values in (term.partition("=") for term in terms):
        if name == field:
            return not limited or value in values.split("|")
    return "*" in terms
