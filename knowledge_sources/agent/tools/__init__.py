"""What agents can do. A tool is a function: its signature and docstring are what the model is shown."""
