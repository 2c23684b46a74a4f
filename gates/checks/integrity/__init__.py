"""Refuses a change that gets past the tests by weakening them."""
