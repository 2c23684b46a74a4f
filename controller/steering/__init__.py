"""What the user adds to a run after its start: `tell`, `continue` and `update`."""
