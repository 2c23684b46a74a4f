"""The form of a contract's schema."""

from typing import Any


def check_schema(schema: dict[str, Any]) -> None:
    """Raise ValueError, naming the fault, for a schema that code cannot be checked against."""
    for section, items in schema.items():
        if section in ("endpoints", "symbols") and not isinstance(items, list):
            raise ValueError(f"{section} must be a list")
