"""What happened earlier in a run, from its snapshots, its log and its journals."""
