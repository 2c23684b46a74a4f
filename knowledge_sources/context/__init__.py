"""Selects what an agent is shown of the repository and the blackboard."""
