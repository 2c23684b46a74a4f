"""The roles that act on the blackboard, their tools and prompts, and the worker that runs them."""
