"""The execution log: an append-only stream with an event for every write."""

from datetime import UTC, datetime
from hashlib import sha256

from pydantic import BaseModel, Field


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def digest(content: str | bytes) -> str:
    return sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()[:16]


class Event(BaseModel, frozen=True):
    timestamp: str = Field(default_factory=now)
    agent_id: str
    action_type: str
    target: str = ""
    input_hash: str = ""
    output_hash: str = ""
    status: str = "ok"
    error: str = ""
    note: str = ""
    job: str = ""
    keys: str = ""  # the keys that the write changed, below the run's prefix, with spaces between
    ssot_version: int = 0  # counts the run's transactions
    cursor: str = ""  # the entry's id in the stream
