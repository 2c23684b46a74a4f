"""The findings that the user has accepted. It holds a fingerprint of each value, never the value."""

from hashlib import pbkdf2_hmac
from typing import Literal

from pydantic import BaseModel

BASELINE_FILE = ".maestro/secretscan-baseline.json"


def fingerprint(value: bytes) -> str:
    """A hash of a secret. It is slow, as the baseline is committed and a fast hash would let a password be guessed."""
    return pbkdf2_hmac("sha256", value, b"maestro secretscan", 50_000, 16).hex()


class Accepted(BaseModel):
    path: str = ""  # only for people to read; the value is accepted in any file
    kind: str = ""
    fingerprint: str


class Baseline(BaseModel):
    version: Literal[1] = 1
    findings: list[Accepted] = []
