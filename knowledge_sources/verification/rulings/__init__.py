"""What no test can decide, and who decides it: the reviewer, the critic or a person."""
