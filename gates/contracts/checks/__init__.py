"""The ways in which code is checked against its contracts and its callers."""
