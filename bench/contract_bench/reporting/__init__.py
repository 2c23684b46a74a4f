"""Turns stored results into tables and plots."""
