"""Reads what a call does as actions on targets."""

from policies.engine.actions.knowledge import Knowledge, Listing

__all__ = ["Knowledge", "Listing"]
