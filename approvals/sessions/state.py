"""One session's state."""

import hashlib
from uuid import UUID

import msgspec

IDLE_SECONDS = 8 * 3600
PATH_LIMIT = 500
#: No file system has longer paths, so a longer one is not worth remembering.
PATH_LENGTH = 4096


class Session(msgspec.Struct, omit_defaults=True):
    workspace: str = ""
    #: Paths that it has read, oldest first.
    seen: list[str] = []

    @classmethod
    def unpack(cls, stored: bytes) -> "Session":
        return _decode(stored) if stored else cls()

    def pack(self) -> bytes:
        return _encode(self)

    def see(self, path: str) -> None:
        if path not in self.seen and len(path) <= PATH_LENGTH:
            self.seen.append(path)
            del self.seen[:-PATH_LIMIT]


_decode = msgspec.msgpack.Decoder(Session).decode
_encode = msgspec.msgpack.Encoder().encode


def session_key(org_id: UUID, person_id: UUID, session: str) -> str:
    """Holds the organization and the person, so a guessed session id reaches nothing."""
    name = hashlib.sha256(session.encode()).hexdigest()[:32]
    return f"hookgate:session:{org_id.hex}:{person_id.hex}:{name}"
