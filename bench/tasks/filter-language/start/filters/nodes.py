from dataclasses import dataclass


@dataclass(frozen=True)
class Compare:
    field: str
    op: str
    value: int | str
