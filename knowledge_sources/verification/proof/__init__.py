"""Applies the rules of proof, from `gates.checks.proof`, to the tasks of a run."""
