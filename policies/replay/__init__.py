"""Runs a draft over the stored history, to show which verdicts it would change."""
