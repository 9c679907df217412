"""Released migrations import `new_id` from here, and are never edited."""

from audit.ingest.entries import new_id

__all__ = ["new_id"]
