"""Programs that run in the sandbox, with the project's own interpreter."""
