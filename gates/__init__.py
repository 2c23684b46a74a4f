"""Checks on a tree and its diff. They need no Redis and no model."""
