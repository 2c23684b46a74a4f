"""Real Python and Node projects, brought up with no config and no model."""
