"""Makes tasks from git histories and from SWE-bench."""
