"""The header `Hookgate-Setup`, by which hooks say what they were made from."""

from __future__ import annotations

from . import bundle
from .connection import Connection

HEADER = "Hookgate-Setup"
#: Only hooks that let tools run say so: one file that fails closed may serve every team.
FAILS_OPEN = "on_error=pass"


def installed(to: Connection, chose_closed: bool | None) -> str:
    """A choice that was made on the machine does not go out of date."""
    following = f",on_error={'deny' if to.fail_closed else 'pass'}" if chose_closed is None else ""
    return f"by=connect,script={bundle.version()}{following}"


def handed_out(to: Connection) -> str:
    """For managed and printed settings, which run no script but on Windows."""
    return "" if to.fail_closed or to.folder else FAILS_OPEN


def outdated(header: str, script: str, on_error: str, page: str) -> str:
    """What to tell the developer, given the script that is served and the team's choice."""
    pairs = (part.partition("=") for part in header.lower().split(","))
    said = {key.strip(): value.strip() for key, _, value in pairs}
    found = []
    if {said.get("on_error"), on_error} == {"pass", "deny"}:
        does, chose = ("open", "closed") if on_error == "deny" else ("closed", "open")
        found.append(f"they fail {does}, and your team chose to fail {chose}")
    if said.get("script", script) != script:
        found.append("their script is not the one that the service has now")
    if not found:
        return ""
    fix = f"The settings need to be installed again from {page}"
    if said.get("by") == "connect":
        fix = f"Run the command on {page} again"
    return f"Hookgate's hooks on this machine are out of date: {'; '.join(found)}. {fix}."
