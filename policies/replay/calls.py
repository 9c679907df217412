"""Rebuilds a tool call from its stored record."""

from collections.abc import Mapping
from typing import Any

from policies.engine.calls import Call


def call_of(tool: str, client: str, workspace: str, content: Mapping[str, Any]) -> Call:
    mcp = content.get("trace", {}).get("effects", {}).get("mcp", ())
    named = (mcp[0], mcp[1]) if len(mcp) == 2 else None
    given, cwd = content.get("input", {}), content.get("cwd", "")
    return Call(tool, given, cwd, workspace, client, named, bool(content.get("truncated")))
