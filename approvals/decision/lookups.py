"""Which stored values a decision reads, so that they can be fetched before it is made."""

from approvals.decision.inputs import Caller, Hook, State
from approvals.sessions import keys
from approvals.sessions.state import Session, unpack
from policies.engine.paths import Place
from policies.engine.tools import split_mcp
from policies.packs.checks import Check


def state_keys(caller: Caller, hook: Hook) -> tuple[str, str]:
    """The session's key, and that of MCP servers' health. Each is empty if the event has none."""
    event, who, health = hook.event, caller.identity, ""
    session = event.session and keys.session_key(
        caller.org_id, who.person_id, who.service, event.session
    )
    if _mcp_server(hook) and (rule := caller.policy.active(Check.MCP_HEALTH)):
        owner = (
            (who.person_id, who.service) if rule.settings["per_developer"] else (who.team_id, "")
        )
        health = keys.health_key(caller.org_id, *owner)
    return session, health


def result_keys(caller: Caller, hook: Hook, state: State) -> list[str]:
    """Every key under which a check may look for one of the worker's results."""
    event, who, org_id = hook.event, caller.identity, caller.org_id
    key = state.keys[0]
    workspace = event.workspace or unpack(Session, state.stored.get(key, b"")).workspace
    place = Place.of(event.cwd, workspace)
    server = _mcp_server(hook)
    return [
        keys.marks_key(org_id, who.person_id, event.session),
        keys.compaction_key(key),
        keys.memory_key(org_id, who.person_id, who.service, place.workspace),
        keys.recovery_key(org_id, server[0] if server else ""),
    ]


def _mcp_server(hook: Hook) -> tuple[str, str] | None:
    return hook.event.mcp or split_mcp(hook.event.tool, hook.client.name)
