"""Finds a project's own test commands, runs them as they are, and observes each test."""
