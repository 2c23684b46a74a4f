"""An agent at work: its loop, its workspace, its tools and its model."""
