"""Python projects, and one module for each installer."""
