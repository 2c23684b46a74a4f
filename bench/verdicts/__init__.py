"""`python -m bench.verdicts`: real merged commits, and two wrong versions of each, through real runs with no model."""
