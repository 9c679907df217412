"""Counts refused requests."""

from uuid import UUID


class RefusalCounter:
    def count(self, reason: str, org_id: UUID | None) -> None:
        """Called on the gate's event loop. A stranger has no organization."""

    def close(self) -> None:
        """Called as the gate stops."""
