"""The user's repository, the run's own store of commits, and the workspaces checked out from that store."""
