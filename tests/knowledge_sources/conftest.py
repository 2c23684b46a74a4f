from tests.harness.conftest import desk

__all__ = ["desk"]
