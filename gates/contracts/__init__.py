"""Interfaces: how a contract states them, and whether a change to one is compatible."""
