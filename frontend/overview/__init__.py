"""What the overview shows, for its page and its API route."""
