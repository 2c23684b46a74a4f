"""What the blackboard costs, and how far one worker scales."""
