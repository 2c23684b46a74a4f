"""The single source of truth of a run: typed domains on Redis, written in transactions."""
