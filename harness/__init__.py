"""Confines agents: policy, sandboxes, budgets and git workspaces."""
