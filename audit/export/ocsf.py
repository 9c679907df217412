"""A record as an event of the Open Cybersecurity Schema Framework."""

from typing import Any

from audit.export.lines import Line
from audit.ingest.entries import to_microseconds
from audit.models import Record

VERSION = "1.5.0"
AUTHENTICATION, ENTITY_MANAGEMENT, API_ACTIVITY = 3002, 3004, 6003
OTHER = 99
_SIGN_INS = {"member.signed-in": 1, "member.signed-out": 2}
_VERBS = {"created": 1, "exported": 2, "updated": 3, "deleted": 4, "expired": 4}
#: OCSF's action id and disposition id for each answer that an agent can get.
_OUTCOMES = {"pass": (1, 1), "allow": (1, 1), "warn": (1, 1), "ask": (OTHER, 23)}
_SEVERITIES = {"warn": 2, "ask": 2, "review": 3, "deny": 3}
_UNMAPPED = (
    *("team", "service", "subagent", "workspace", "call_id", "verdict", "enforced", "answer"),
    *("policy_versions", "duration_us", "secrets", "hash", "payload"),
)


def event_of(line: Line) -> dict[str, Any]:
    user = _filled(uid=line.person_id and str(line.person_id), name=line.person or "unknown")
    if line.kind == Record.Kind.HOOK:
        event = _call(line, user)
    elif line.event in _SIGN_INS:
        event = _class(AUTHENTICATION, _SIGN_INS[line.event], line)
        event |= {"user": user, "service": {"name": "Hookgate"}, "status_id": 1}
    else:
        event = _class(ENTITY_MANAGEMENT, _VERBS.get(line.event.rpartition(".")[2], OTHER), line)
        entity = {"name": line.summary or line.event, "type": line.event.partition(".")[0]}
        event |= {"entity": entity, "actor": {"user": user}}
    metadata = _filled(
        version=VERSION,
        product={"name": "Hookgate", "vendor_name": "Hookgate"},
        profiles=["security_control" if line.kind == Record.Kind.HOOK else "host"],
        uid=str(line.id),
        sequence=line.seq,
        tenant_uid=str(line.org_id),
        event_code=line.event,
        correlation_uid=line.session,
    )
    repo, branch = line.checkout
    unmapped = {name: getattr(line, name) for name in _UNMAPPED}
    return event | _filled(
        time=to_microseconds(line.at) // 1000,
        severity_id=_SEVERITIES.get(line.verdict, 1),
        message=line.summary,
        metadata=metadata,
        unmapped=_filled(**unmapped, repo=repo, branch=branch),
    )


def _call(line: Line, user: dict[str, Any]) -> dict[str, Any]:
    deciding = line.event in ("PreToolUse", "Refused") or line.answer == "deny"
    action, disposition = _OUTCOMES.get(line.answer, (2, 2)) if deciding else (3, 17)
    resources = [{"type": "file", "name": path} for path in line.paths or ()]
    resources += [{"type": "host", "name": host} for host in line.hosts or ()]
    session = _filled(uid=line.session)
    return _class(API_ACTIVITY, OTHER, line) | _filled(
        actor=_filled(user=user, app_name=line.client, session=session),
        api={"operation": line.tool or line.event},
        src_endpoint={"name": line.host or line.client or "unknown"},
        action_id=action,
        action="Asked" if action == OTHER else "",
        disposition_id=disposition,
        policy=_filled(name=line.rule),
        resources=resources,
    )


def _class(uid: int, activity: int, line: Line) -> dict[str, Any]:
    return _filled(
        category_uid=uid // 1000,
        class_uid=uid,
        activity_id=activity,
        activity_name=line.event if activity == OTHER else "",
        type_uid=uid * 100 + activity,
    )


def _filled(**values: Any) -> dict[str, Any]:
    """The values that are not empty. The schema allows neither nulls nor empty objects."""
    return {name: value for name, value in values.items() if value or value is False}
