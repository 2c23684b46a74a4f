"""The project's running app in a run: whether it can be used, its walk-throughs, and whose fault a failure is."""
