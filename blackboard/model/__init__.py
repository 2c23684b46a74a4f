"""What a run stores: its requirements, contracts, attempts, jobs and events."""
