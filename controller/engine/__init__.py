"""The state machine that drives a run, epoch by epoch."""
