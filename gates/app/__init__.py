"""Checks on the running app: that it starts, that walk-throughs work, and that its traffic fits the contracts."""
