"""Connects to the user's Redis, or runs a private one."""
