"""What a gate counts, and `/metrics`."""
