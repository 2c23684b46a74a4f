"""Carries out an agent's reads, writes and commands under its policy."""
