"""Cline runs the program that is named after each event."""

from __future__ import annotations

from typing import Any

_CHAIN = """
ours() {{ {command}; }}
[ -x "$0.before-hookgate" ] || {{ ours; exit; }}

# The hook that was here before still runs. A cancellation wins, and then a note from Hookgate.
unset body; body=$(cat)
answer=$(printf %s "$body" | ours)
has() {{ printf %s "$1" | tr -d ' \\t\\r\\n' | grep -q "$2"; }}
if ! has "$answer" '"cancel":true'; then
  theirs=$(printf %s "$body" | "$0.before-hookgate")
  if has "$theirs" '"cancel":true' || ! has "$answer" '"contextModification":'; then
    answer=${{theirs:-$answer}}
  fi
fi
printf '%s\\n' "$answer"
"""


def script_name(event: str, windows: bool) -> str:
    return f"Hooks/{event}.ps1" if windows else f"Hooks/{event}"


def script(label: str, hooks: dict[str, list[dict[str, Any]]], windows: bool) -> str:
    ((hook,),) = hooks.values()
    if windows:
        return f"# {label}\n{hook['command']}\n"
    return f"#!/bin/sh\n# {label}" + _CHAIN.format(command=hook["command"])
