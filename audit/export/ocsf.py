"""A record as an event of the Open Cybersecurity Schema Framework."""

from datetime import datetime
from typing import Any

from audit.export.lines import Line
from audit.ingest.entries import to_microseconds
from audit.models import Record

VERSION = "1.5.0"
AUTHENTICATION, ENTITY_MANAGEMENT, API_ACTIVITY = 3002, 3004, 6003
DETECTION_FINDING = 2004
OTHER = 99
_SIGN_INS = {"member.signed-in": 1, "member.signed-out": 2}
_VERBS = {"created": 1, "exported": 2, "updated": 3, "deleted": 4, "expired": 4}
#: OCSF's action id and disposition id for each answer that an agent can get.
_OUTCOMES = {"pass": (1, 1), "allow": (1, 1), "warn": (1, 1), "ask": (OTHER, 23)}
_SEVERITIES = {"warn": 2, "ask": 2, "review": 3, "deny": 3}
_FINDING_SEVERITIES = {"low": 2, "medium": 3, "high": 4, "critical": 5}
_CREATE, _UPDATE, _CLOSE = 1, 2, 3
#: The activity id, the status id and its name, by the state that a change leaves a finding in.
_FINDING_STATES = {
    "open": (_UPDATE, 1, "New"),
    "acknowledged": (_UPDATE, 2, "In Progress"),
    "dismissed": (_CLOSE, 3, "Suppressed"),
    "withdrawn": (_CLOSE, 4, "Resolved"),
}
_UNMAPPED = (
    *("team", "service", "subagent", "workspace", "call_id", "verdict", "enforced", "answer"),
    *("policy_versions", "duration_us", "secrets", "hash", "payload"),
)


def event_of(line: Line) -> dict[str, Any]:
    user = _filled(uid=line.person_id and str(line.person_id), name=line.person or "unknown")
    if line.kind == Record.Kind.HOOK:
        event = _call(line, user)
    elif finding := finding_in(line):
        event = _detection(line, finding, user)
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
        severity_id=severity_id(line),
        message=line.summary,
        metadata=metadata,
        unmapped=_filled(**unmapped, repo=repo, branch=branch),
    )


def finding_in(line: Line) -> dict[str, Any]:
    """What a record says of its finding. Changes by older releases say nothing."""
    found: dict[str, Any] = {}
    if line.kind == Record.Kind.CHANGE and line.event.startswith("finding."):
        found = line.content.get("finding", {})
    return found


def severity_id(line: Line) -> int:
    """From 1, informational, to 5, critical."""
    if finding := finding_in(line):
        return _FINDING_SEVERITIES[finding["severity"]]
    return _SEVERITIES.get(line.verdict, 1)


def _detection(line: Line, finding: dict[str, Any], user: dict[str, Any]) -> dict[str, Any]:
    activity, status_id, status = _FINDING_STATES[line.content["after"]["state"]]
    created, now = line.event == "finding.raised", to_microseconds(line.at) // 1000
    decision = finding["decision"]
    info = _filled(
        uid=finding["id"],
        title=finding.get("title"),
        analytic={"type_id": 1, "type": "Rule", "name": finding["rule"], "uid": finding["rule"]},
        first_seen_time=to_microseconds(datetime.fromisoformat(finding["at"])) // 1000,
        related_events=[{"uid": decision}] if decision else None,
    )
    return _class(DETECTION_FINDING, _CREATE if created else activity, line) | {
        "finding_info": info | {"created_time" if created else "modified_time": now},
        "actor": _filled(user=user, session=_filled(uid=line.session)),
        "severity": finding["severity"].capitalize(),
        "status_id": status_id,
        "status": status,
        "is_alert": created or line.event == "finding.escalated",
    }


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
