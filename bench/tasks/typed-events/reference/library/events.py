from dataclasses import dataclass


class Veto(Exception):
    pass


@dataclass(frozen=True)
class Event:
    book: str


@dataclass(frozen=True)
class Borrowing(Event):
    member: str


@dataclass(frozen=True)
class Borrowed(Event):
    member: str


@dataclass(frozen=True)
class Returned(Event):
    member: str
    days_late: int
