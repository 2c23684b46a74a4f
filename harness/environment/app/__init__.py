"""Starts the project's app in the sandbox, and visits it with requests and a browser."""
