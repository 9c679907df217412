"""Tells reviewers that something waits for them."""
