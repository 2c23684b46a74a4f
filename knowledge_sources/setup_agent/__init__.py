"""The set-up agent: the last resort for a project whose tests do not run with what was detected."""
