"""Measurements. None of them runs in CI."""
