"""Refuses a change that gets past the tests by weakening them."""

from gates.checks.integrity.runs import lost_tests

__all__ = ["lost_tests"]
