"""What an agent may do, and the checks that decide on each action."""
