"""`analysis.unknown-shape`: an agent sends something that no rule can read, as after an update."""

from collections.abc import Iterator, Sequence

from django.db.models import prefetch_related_objects

from approvals.decision.signs import UNRECOGNISED
from audit.findings import finding_for
from audit.models import Finding, Record
from audit.pairing import REQUEST, RESULTS
from audit.redaction.redactor import fingerprint
from policies.packs.checks import Check
from policies.sets.compiled import OrgPolicy

#: The other events that are known to name a tool.
_ABOUT_TOOLS = ("PermissionRequest", "PermissionDenied", "Notification")


def find(records: Sequence[Record], org: OrgPolicy) -> Iterator[Finding]:
    prefetch_related_objects([r for r in records if r.event == REQUEST and r.rule], "payload")
    for record in records:
        if not (fault := _fault(record)) or record.team_id not in org.teams:
            continue
        if record.team_id and org.policy_for(record.team_id).active(
            Check.UNKNOWN_SHAPE, record.workspace
        ):
            title = f"{record.client} sent {fault}"
            finding = finding_for(
                record,
                Check.UNKNOWN_SHAPE,
                Finding.Severity.MEDIUM,
                title,
                about=title,
                client=record.client,
            )
            if not record.session:  # a broken hook would otherwise raise one for every call
                daily = f"{record.person_id} {record.at.date()} {title}"
                finding.key = fingerprint(Check.UNKNOWN_SHAPE, daily.encode())
            yield finding


def _fault(record: Record) -> str:
    if record.rule == "gate.malformed":
        return f"a body that could not be read. {record.summary}"
    if record.event == REQUEST:
        unread = record.rule and record.content.get(UNRECOGNISED)
        return f"{record.tool} with an input that has no known field" if unread else ""
    if record.event in RESULTS:
        return "" if record.tool else "a result that names no tool"
    if record.tool and record.event not in _ABOUT_TOOLS:
        return f"a tool in the unknown event {record.event}, which no rule judges"
    return ""
