"""Runs knowledge sources as RQ jobs in a worker."""
