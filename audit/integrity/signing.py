"""Ed25519-signed statements about a chain. The key comes from the secret key, not the database."""

from collections.abc import Collection
from datetime import datetime
from functools import lru_cache
from uuid import UUID

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.ingest.entries import to_microseconds

_CONTEXT = "hookgate-checkpoint-1"
_ERASURE_CONTEXT = "hookgate-erasure-1"
#: The kind of statement that ends a whole export. The others are `Checkpoint.Kind`.
EXPORT = "export"


class Statement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A signed claim that an organization's record `seq` has this hash. Binary values are hex."""

    org_id: UUID
    kind: str
    seq: int
    hash: str
    at: datetime
    key: str
    signature: str = ""

    @property
    def message(self) -> bytes:
        parts = [_CONTEXT, self.org_id, self.kind, self.seq, self.hash, to_microseconds(self.at)]
        return msgspec.json.encode(parts)

    def signed_by(self, keys: Collection[str]) -> bool:
        if self.key not in keys or self.at.tzinfo is None:
            return False
        return _verifies(self.key, self.signature, self.message)


class ErasureMarker(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A signed claim that these erasures left a record as it now is."""

    by: tuple[UUID, ...]
    key: str = ""
    signature: str = ""

    def message(self, hash: str, left: str) -> bytes:
        """`hash` is the record's hash in the chain, and `left` that of what is left of it."""
        return msgspec.json.encode([_ERASURE_CONTEXT, self.by, hash, left])

    def vouches(self, hash: str, left: str, keys: Collection[str]) -> bool:
        return self.key in keys and _verifies(self.key, self.signature, self.message(hash, left))


def _verifies(key: str, signature: str, message: bytes) -> bool:
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        public.verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


@lru_cache(maxsize=1)
def _private_key(secret: str) -> Ed25519PrivateKey:
    seed = salted_hmac("audit.checkpoint", "", secret, algorithm="sha256").digest()
    return Ed25519PrivateKey.from_private_bytes(seed)


def public_key() -> str:
    return _private_key(settings.SECRET_KEY).public_key().public_bytes_raw().hex()


def sign(org_id: UUID, kind: str, seq: int, hash: bytes) -> Statement:
    statement = Statement(org_id, str(kind), seq, hash.hex(), timezone.now(), public_key())
    signature = _private_key(settings.SECRET_KEY).sign(statement.message)
    return msgspec.structs.replace(statement, signature=signature.hex())


def sign_erasure(by: tuple[UUID, ...], hash: str, left: str) -> ErasureMarker:
    signature = _private_key(settings.SECRET_KEY).sign(ErasureMarker(by).message(hash, left))
    return ErasureMarker(by, public_key(), signature.hex())
