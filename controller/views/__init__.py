"""What a person is shown. Every view derives from the blackboard alone."""
