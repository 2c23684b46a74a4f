"""What every gate works with: a checkout, its projects, the settings and the results."""
