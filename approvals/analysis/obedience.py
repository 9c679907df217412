"""`analysis.denied-but-ran` and `analysis.ran-unasked`: the agent is not following its hooks."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import Q

from audit.findings import finding_for
from audit.ingest.entries import first_id_at
from audit.models import Finding, Record
from audit.pairing import REQUEST, RESULTS, pairs
from policies.engine.tools import dialect_of
from policies.packs.checks import Check
from policies.sets.compiled import OrgPolicy

LONGEST_CALL = timedelta(days=7)


def find(records: Sequence[Record], org: OrgPolicy) -> tuple[list[Finding], list[Finding]]:
    """The findings to raise, and those to withdraw since a request came after its result."""
    batch = [record for record in records if record.event in (REQUEST, *RESULTS)]
    if not batch:
        return [], []
    found: list[Finding] = []
    withdrawn: list[Finding] = []
    fresh = {record.id for record in batch}
    for request, result in pairs({*batch, *_related(batch)}):
        if result.id not in fresh:
            if not (request and request.id in fresh):
                continue
            withdrawn += Finding.objects.filter(
                org_id=result.org_id,
                session=result.session,
                record_id=result.id,
                rule__in=(Check.DENIED_BUT_RAN, Check.RAN_UNASKED),
                state=Finding.State.OPEN,
            )
        finding = _judge(request, result)
        if (
            finding
            and result.team_id in org.teams
            and org.policy_for(result.team_id).active(finding.rule, result.workspace)
        ):
            found.append(finding)
    return found, withdrawn


def ignored_denials(records: Sequence[Record]) -> set[UUID]:
    """The denied requests that these records show to have run, whichever rules are on."""
    batch = [r for r in records if r.event in RESULTS or (r.event, r.answer) == (REQUEST, "deny")]
    paired = pairs({*batch, *_related(batch)}) if batch else ()
    return {request.id for request, result in paired if request and _judge(request, result)}


def _related(batch: Sequence[Record]) -> list[Record]:
    same_call = Q(call_id__in={record.call_id for record in batch} - {""})
    same_input = Q(input_hash__in={record.input_hash for record in batch} - {""})
    return list(
        Record.objects.filter(
            same_call | same_input,
            org_id=batch[0].org_id,
            session__in={record.session for record in batch},
            id__gte=first_id_at(min(record.at for record in batch) - LONGEST_CALL),
            event__in=(REQUEST, *RESULTS),
        )
    )


def _judge(request: Record | None, result: Record) -> Finding | None:
    tool = result.tool or "A tool"
    if request and request.answer != "deny":
        return None
    if _reports_the_denial(result) or (request is None and _repeats_a_result(result)):
        return None
    if request is None:
        title = f"{tool} ran without asking first"
        return finding_for(
            result, Check.RAN_UNASKED, Finding.Severity.LOW, title, about=result.tool
        )
    how = "denied" if request.verdict == "deny" else "never approved"
    return finding_for(
        result,
        Check.DENIED_BUT_RAN,
        Finding.Severity.CRITICAL,
        f"{tool} ran although it was {how} ({request.rule})",
        about=str(request.id),
        decision=str(request.id),
        denied_by=request.rule,
    )


def _repeats_a_result(result: Record) -> bool:
    return dialect_of(result.client).repeats_edits and result.tool == "Edit" and not result.call_id


def _reports_the_denial(result: Record) -> bool:
    """Some agents send a failure event for the very call that they blocked."""
    if result.event != "PostToolUseFailure":
        return False
    content = result.content
    if content.get("metadata_only"):
        return dialect_of(result.client).reports_denials
    refused = content.get("details", {}).get("failure_type") == "permission_denied"
    return refused or "Hookgate blocked this call" in str(content.get("output"))
