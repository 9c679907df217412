"""Keeps a call waiting while people decide on it."""
