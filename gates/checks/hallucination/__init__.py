"""Finds imports, members and packages that do not exist."""
