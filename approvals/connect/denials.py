"""The denials that a relay prints by itself. Each is what the service would send that agent."""

from __future__ import annotations

from typing import Any


def flat(reason: str) -> dict[str, Any]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def nested(reason: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **flat(reason)}}


def decision(reason: str) -> dict[str, Any]:
    return {"decision": "deny", "reason": reason}


def permission(reason: str) -> dict[str, Any]:
    return {"permission": "deny", "user_message": reason, "agent_message": reason}
