"""Reads the service's address, and says what kind of network it is on."""

from __future__ import annotations

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from . import ConnectError

_PLAIN = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?", re.ASCII)


def service_url(typed: str) -> str:
    url = re.sub(r"/(v1/hooks/\w+|connect\.py|orgs/.*)$", "", typed.strip().rstrip("/").lower())
    try:
        if _PLAIN.fullmatch(url) and urlsplit(url).port != 0:
            return url
    except ValueError:
        pass
    raise ConnectError("--url must be the service's address, like https://hookgate.example.com")


def is_loopback(hostname: str) -> bool:
    try:
        return ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return f".{hostname}".endswith(".localhost")


def is_private(hostname: str, *, look_up: bool = True) -> bool:
    """Whether any of its addresses is neither public nor this machine's loopback."""
    try:
        address = ipaddress.ip_address(hostname)
    except ValueError:
        found = _addresses_of(hostname) if look_up and not is_loopback(hostname) else []
        return any(is_private(one, look_up=False) for one in found)
    return not (address.is_global or address.is_loopback)


def _addresses_of(name: str) -> list[str]:
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(name, None)]
    except (OSError, UnicodeError):
        return []
