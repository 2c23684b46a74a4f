"""The findings that the user has accepted. It holds a fingerprint of each value, never the value."""

from hashlib import pbkdf2_hmac
from typing import Literal

from pydantic import BaseModel

BASELINE_FILE = ".maestro/secretscan-baseline.json"


def fingerprint(value: bytes) -> str:
    """A slow hash, as the file is committed and a short password could be guessed from a fast one."""
    return pbkdf2_hmac("sha256", value, b"maestro secretscan", 50_000, 16).hex()


class Accepted(BaseModel):
    path: str = ""  # for the reader: the value is accepted wherever it moves
    kind: str = ""
    fingerprint: str


class Baseline(BaseModel):
    version: Literal[1] = 1
    findings: list[Accepted] = []
