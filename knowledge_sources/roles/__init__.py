"""One module for each knowledge source."""
