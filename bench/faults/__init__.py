"""A seeded campaign of faults on real processes. The model is scripted."""
