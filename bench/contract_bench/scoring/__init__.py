"""Judges what a system delivers. All that it wrote runs in the sandbox."""
