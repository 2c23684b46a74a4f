"""Runs commands where they can reach only their workspace."""
