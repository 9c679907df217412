"""Rewrites what directories send, where the library would refuse it or take it for unknown."""

import re
from typing import Any

from scim2_models import InvalidValueException

ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
MANAGER = f"{ENTERPRISE}:manager"
_MANAGER_NAMES = ("manager", MANAGER.lower())
_BY_MANAGER = re.compile(r'(^|" and )manager eq "', re.IGNORECASE)


def standard_filter(text: str) -> str:
    """Entra ID checks a reference with `id eq "…" and manager eq "…"`."""
    return _BY_MANAGER.sub(rf'\1{MANAGER}.value eq "', text)


def standard_body(value: Any, name: str = "") -> Any:
    """`name` is the attribute that the value is for."""
    if isinstance(value, str) and "\0" in value:
        raise InvalidValueException(detail="Text cannot hold a NUL character.")
    if name in _MANAGER_NAMES:
        value = _manager(value)
    if isinstance(value, list):
        return [standard_body(one) for one in value]
    if not isinstance(value, dict):
        return None if name == "profileurl" and value == "" else value
    path = str(value.get("path", "")).lower()
    if path == "manager":
        value = value | {"path": MANAGER}
    return {
        key: standard_body(one, path if path and key == "value" else key.lower())
        for key, one in value.items()
    }


def _manager(value: Any) -> Any:
    """Entra ID sends a manager as a bare id, or as a list of one."""
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    if isinstance(value, str):
        return {"value": value} if value else None
    return value
