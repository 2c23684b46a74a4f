"""Reads what a project says it needs, always from the user's own commit and never from an agent's edits."""
