"""One agent session, in the order that it happened."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from audit.findings import RAISED
from audit.models import Finding, Record
from audit.pairing import pairs
from frontend.pages.base import org_page, show, takes
from frontend.queries.parameters import cleaned
from policies.tenants.access import findings_for, records_for
from policies.tenants.models import Member

PAGE_SIZE = 400
#: How many records are shown before the one that a link points to.
LEAD = 100


class TimelineQuery(forms.Form):
    session = forms.CharField(strip=False, max_length=1000)
    after = forms.UUIDField(required=False)
    #: The id of a record or an approval, whose place the page must hold.
    around = forms.UUIDField(required=False)


@dataclass
class Entry:
    record: Record
    result: Record | None = None
    findings: list[Finding] = field(default_factory=list)
    #: Its repository or branch is not that of the entry before it.
    moved: bool = False


def entries_of(records: Sequence[Record], findings: Sequence[Finding]) -> list[Entry]:
    """A result joins its request's entry, and a finding the entry of the record that raised it."""
    entries: dict[UUID, Entry] = {record.id: Entry(record) for record in records}
    for request, result in pairs(records):
        if request and entries[request.id].result is None:
            entries[result.id] = entries[request.id]
            entries[request.id].result = result
    for finding in findings:
        entries[finding.record_id].findings.append(finding)
    shown, last = [entry for id, entry in entries.items() if entry.record.id == id], ("", "")
    for entry in shown:
        if entry.record.kind == Record.Kind.HOOK:
            here = entry.record.repo, entry.record.branch
            entry.moved, last = here != last, here
    return shown


@require_safe
@org_page
@takes(TimelineQuery)
def timeline(request: HttpRequest, member: Member) -> HttpResponse:
    if not request.GET.get("session"):
        raise Http404
    query = cleaned(TimelineQuery(request.GET))
    session, after, around = query["session"], query["after"], query["around"]
    # A finding is shown on the call that it is about.
    rows = records_for(member).filter(session=session).exclude(event=RAISED)
    if around and not after:
        earlier = rows.filter(id__lt=around).order_by("-id").values_list("id", flat=True)
        after = earlier[LEAD:].first()
    rows = rows.filter(Q(id__gt=after) if after else Q())
    records = list(rows.order_by("id")[: PAGE_SIZE + 1])
    if not records:
        raise Http404
    following = None
    if len(records) > PAGE_SIZE:
        # A page ends before a request, so that its result is not left on the next.
        least = LEAD if around else 0
        starts = (n for n in range(PAGE_SIZE, least, -1) if records[n].event == "PreToolUse")
        del records[next(starts, PAGE_SIZE) :]
        following = records[-1].id
    findings = findings_for(member).filter(session=session, record_id__in=[r.id for r in records])
    return show(
        request,
        member,
        "decisions/timeline.html",
        session=session,
        first=next((one for one in records if one.kind == Record.Kind.HOOK), records[0]),
        entries=entries_of(records, list(findings)),
        after=after,
        following=following,
    )
