"""The user's repository, the run's own store of commits, and workspaces cut from it."""
