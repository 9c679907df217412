"""Encrypts what the service must store and use again: webhook addresses and credentials."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


class CannotUnseal(Exception):
    def __init__(self) -> None:
        super().__init__("A stored credential was sealed under another secret key. Enter it again.")


def seal(text: str, key: str = "key") -> str:
    """With a `key`, it takes both that and the service's secret key to open it."""
    return _cipher(key).encrypt(text.encode()).decode()


def unseal(sealed: str, key: str = "key") -> str:
    try:
        return _cipher(key).decrypt(sealed.encode()).decode()
    except InvalidToken:
        raise CannotUnseal from None


def _cipher(key: str) -> Fernet:
    derived = salted_hmac("hookgate.sealing", key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(derived))
