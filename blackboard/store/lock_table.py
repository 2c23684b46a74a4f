"""Who holds which lock, and who waits for which. `locks.py` takes them; every write respects them."""

from collections.abc import Iterator

from pydantic import BaseModel, RootModel

LOCKS = "locks"


class Claim(BaseModel, frozen=True):
    path: tuple[str, ...]  # the kind, then the ids from the root down
    write: bool

    def clashes(self, other: "Claim") -> bool:
        return (self.write or other.write) and all(a == b for a, b in zip(self.path, other.path, strict=False))

    def __str__(self) -> str:
        return f"{self.path[0]}:{self.path[-1]}"


class Holder(BaseModel):
    agent: str
    holds: list[Claim] = []
    wants: list[Claim] = []


class LockTable(RootModel[dict[str, Holder]]):
    def blockers(self, holder: str, claims: list[Claim]) -> Iterator[tuple[str, Claim]]:
        """The other holders that stand in the way of these claims, each with its lock."""
        for name, other in self.root.items():
            if name != holder:
                yield from ((name, held) for held in other.holds if any(map(held.clashes, claims)))

    def cycle(self, holder: str) -> list[str]:
        """The agents in a cycle of waits that starts and ends with this holder. Empty if there is no deadlock."""
        trails = [[holder]]
        seen = set()
        while trails:
            trail = trails.pop()
            for name, _ in self.blockers(trail[-1], self.root[trail[-1]].wants):
                if name == holder:
                    return [self.root[each].agent for each in (*trail, holder)]
                if name not in seen:
                    seen.add(name)
                    trails.append([*trail, name])
        return []


def lease_of(holder: str) -> str:
    """The name of the holder's lease. Its locks last only as long as that lease does."""
    return f"locks:{holder}"
