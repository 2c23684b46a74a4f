"""Contract-Bench, the systems that Maestro is compared with, and measurements of speed. Nothing here is public API."""
