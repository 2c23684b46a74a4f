from tests.harness.conftest import agent_workspace

__all__ = ["agent_workspace"]
