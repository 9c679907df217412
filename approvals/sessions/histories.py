"""A session's history as it is stored: encrypted, since it holds the outlines of scripts.

Secrets are masked before they get here. The encryption is for one that has no known shape.
"""

from functools import lru_cache
from hashlib import blake2b

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from audit.redaction.redactor import fingerprint
from policies.engine.history import History

_NONCE = 12
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(History).decode
_EMPTY = _encode(History())
_cipher = lru_cache(maxsize=4)(AESGCM)


def _key() -> bytes:
    return fingerprint("session history", b"key").encode()


def seal(history: History) -> bytes:
    """Equal histories give equal bytes, so one that has not changed is not stored again."""
    if (packed := _encode(history)) == _EMPTY:
        return b""
    key = _key()
    nonce = blake2b(packed, digest_size=_NONCE, key=key).digest()
    return nonce + _cipher(key).encrypt(nonce, packed, None)


def unseal(sealed: bytes) -> History:
    """One from under another secret key, or in another version's shape, counts as dropped."""
    if not sealed:
        return History()
    try:
        return _decode(_cipher(_key()).decrypt(sealed[:_NONCE], sealed[_NONCE:], None))
    except (InvalidTag, msgspec.DecodeError):
        return History(dropped={"all": 1})
