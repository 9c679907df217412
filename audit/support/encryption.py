"""Encrypts what the service must store and use again: webhook addresses and credentials."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


class CannotUnseal(Exception):
    def __init__(self) -> None:
        super().__init__("A stored credential was sealed under another secret key. Enter it again.")


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed.encode()).decode()
    except InvalidToken:
        raise CannotUnseal from None


def _cipher() -> Fernet:
    key = salted_hmac("hookgate.sealing", "key", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
