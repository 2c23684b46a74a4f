"""Reads what a project says it needs, always from the user's side and never from an agent's edits."""
