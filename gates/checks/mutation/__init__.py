"""Judges tests by whether they notice small faults put into the code."""
