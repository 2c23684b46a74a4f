"""Reads a project's CI: one module for each system, and the steps that they have in common."""
