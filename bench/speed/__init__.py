"""`python -m bench.speed`: what Maestro itself costs, beside the model's time."""
