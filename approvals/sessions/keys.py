"""The keys of session state and worker results, on which the gate and the worker must agree.

Each holds its organization, and its person where it has one, so a guessed name reaches nothing.
A service's token counts as its maker elsewhere, but shares no state or memory with them.
"""

import hashlib
from functools import lru_cache
from uuid import UUID

from audit.ingest.entries import column_text

#: How many characters of a session's id a record keeps.
_SESSION_LENGTH = 200
_LONGEST_REMEMBERED = 256


def session_key(org_id: UUID, person_id: UUID, service: str, session: str) -> str:
    return _key("session", org_id, person_id, f"{service}\0{column_text(session, _SESSION_LENGTH)}")


def marks_key(org_id: UUID, person_id: UUID, session: str) -> str:
    """The key of a session's marks. Like a finding, it names the person but not the service."""
    return _key("marks", org_id, person_id, column_text(session, _SESSION_LENGTH))


def memory_key(org_id: UUID, person_id: UUID, service: str, workspace: str) -> str:
    return _key("memory", org_id, person_id, f"{service}\0{workspace}")


def compaction_key(session: str) -> str:
    return f"{session}:compaction"


def health_key(org_id: UUID, owner_id: UUID, service: str = "") -> str:
    """The key of the MCP servers' health, for one person or one team."""
    return _key("health", org_id, owner_id, service)


def recovery_key(org_id: UUID, server: str) -> str:
    return _key("recovery", org_id, org_id, server.lower())


def owned_by(org_id: UUID, person_id: UUID) -> str:
    """The part that all of a person's keys share."""
    return f":{org_id.hex}:{person_id.hex}:"


def _key(kind: str, org_id: UUID, owner_id: UUID, name: str) -> str:
    """Build a key. Short names are cached, as a session needs the same keys at every call."""
    spell = _remembered if len(name) <= _LONGEST_REMEMBERED else _spelled
    return spell(kind, org_id.int, owner_id.int, name)


def _spelled(kind: str, org: int, owner: int, name: str) -> str:
    digest = hashlib.sha256(name.encode()).hexdigest()[:32]
    return f"hookgate:{kind}:{org:032x}:{owner:032x}:{digest}"


_remembered = lru_cache(maxsize=8192)(_spelled)
