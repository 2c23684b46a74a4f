"""Databases and caches for a project's commands. They come from conda-forge, and run inside each command's sandbox."""
