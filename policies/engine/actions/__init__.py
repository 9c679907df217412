"""Reads what a call does as actions on targets."""

from policies.engine.actions.knowledge import Knowledge, Listing
from policies.engine.actions.reading import everyday_actions, read_actions, tool_name

__all__ = ["Knowledge", "Listing", "everyday_actions", "read_actions", "tool_name"]
