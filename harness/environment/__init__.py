"""What a project's commands need in the sandbox: runtimes, packages and variables."""
