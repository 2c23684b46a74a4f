"""Finds credentials in changed files."""
