"""What the gate remembers of a session between its calls."""
