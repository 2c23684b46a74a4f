"""What a shell command would start, and which rules speak of that."""
