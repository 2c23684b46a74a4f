"""Shortens, escapes and words text for people. Nothing here reads the blackboard."""
