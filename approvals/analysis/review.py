"""`session.review`: a session's totals, and what in it might deserve a rule."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from approvals.analysis.models import SessionLog
from approvals.analysis.tally import END, PROMPT, STOP, Stored
from audit.findings import finding_for
from audit.models import Finding
from policies.packs.checks import Check
from policies.tenants.models import Member, Role

_TOTALS = ("prompts", "calls", "denials", "failures", "files")


def review(stored: Stored, log: SessionLog) -> Iterator[Finding]:
    record, tally = stored.record, stored.tally
    if record.event in (PROMPT, "SessionStart"):
        log.closed_at = None  # it was resumed
    if record.event not in (STOP, END) or not (rule := stored.rule(Check.SESSION_REVIEW)):
        return
    log.totals = {name: tally.counts.get(name, 0) for name in _TOTALS} | tally.usage
    log.totals["seconds"] = round((log.last_at - log.started_at).total_seconds())
    if record.event == END:
        log.closed_at = record.at
    if log.totals["prompts"] < rule.settings["prompts"]:
        return
    denials = {name: times for name, (times, _) in tally.denials.items()}
    log.candidates = [
        {"kind": kind, "name": name, "times": times}
        for kind, counts in (("denial", denials), ("failure", tally.failures))
        for name, times in sorted(counts.items(), key=lambda pair: -pair[1])[:10]
        if times >= rule.settings["repeats"]
    ]
    if log.candidates:
        title = "A long session had repeated denials or failures, which may deserve a rule"
        severity = Finding.Severity.LOW
        yield finding_for(
            record, Check.SESSION_REVIEW, severity, title, about="", candidates=log.candidates
        )


def reviews_for(member: Member) -> QuerySet[SessionLog]:
    logs = SessionLog.objects.filter(org_id=member.organization_id, totals__isnull=False)
    if not member.holds(Role.AUDITOR):
        logs = logs.filter(
            Q(person_id=member.user_id) | Q(team_id__in=member.teams_as(Role.AUDITOR))
        )
    return logs.defer("tally")
