"""What one token or organization may take of a process, so that the others are answered."""
