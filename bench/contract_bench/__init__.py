"""Contract-Bench: compares Maestro with one agent, and with agents that chat."""
