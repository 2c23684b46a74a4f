from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    sensor: str
    time: int
    value: float
