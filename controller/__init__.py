"""The loop that schedules a run, with no model in it, and all that a person uses to start and watch one."""
