"""Reads and transactional writes on Redis."""
