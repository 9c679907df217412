"""The table of slow work: what is done with each batch of an organization's records.

It all commits with the reader's cursor, so a killed worker loses nothing and doubles nothing.
"""

import logging
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from uuid import UUID

from django.db import Error as DatabaseError
from django.db.models import QuerySet, prefetch_related_objects
from django.dispatch import Signal

from approvals.analysis import (
    exfiltration,
    injection,
    memory,
    obedience,
    privilege,
    probing,
    secrets,
    sorting,
    unknown_shape,
)
from approvals.analysis.activity import gather
from approvals.analysis.logs import Logs
from approvals.analysis.marks import marks_after
from approvals.analysis.models import WorkerResultRow
from approvals.analysis.review import review
from approvals.analysis.tally import PRE_TOOL, PROMPT, Stored
from approvals.analysis.worker_results import post
from audit.findings import raise_findings
from audit.models import Finding, Record
from policies.engine.rules import ActiveRule, Policy
from policies.packs.checks import Check
from policies.sets.compiled import OrgPolicy
from policies.sets.effective import current_org_policy

log = logging.getLogger(__name__)

ANALYSES: dict[str, Callable[[Stored, ActiveRule], Iterable[Finding]]] = {
    Check.SECRET: secrets.find,
    Check.INJECTION: injection.find,
    Check.EXFILTRATION: exfiltration.find,
    Check.PROBING: probing.find,
    Check.PRIVILEGE: privilege.find,
}
#: For the layers above. Sent inside the batch's transaction, with `results`: a list of `Stored`.
tools_ran = Signal()
#: The same, with `records`: the batch's hook events, less the requests that are only counted.
analyzed = Signal()


def analyze(whole: QuerySet[Record]) -> None:
    batch, calls = sorting.notable(whole), sorting.plain_calls(whole)
    if not (batch or calls):
        return
    org = current_org_policy((batch or calls)[0].org_id)
    calls = [one for one in calls if one.team_id in org.teams]
    sessions = Logs([*batch, *calls])
    singly = sorting.needing_each_call(batch, calls)
    singly |= {one.session for one in calls if sessions.is_unsure_of(one)}
    calls = [one for one in calls if one.session not in singly]
    # A session's log takes its start and its workspace from its first record.
    firsts = {one.first_seq for one in calls if sessions.is_new(one)}
    batch += sorting.plain_records(whole, firsts, singly)

    batch.sort(key=attrgetter("seq"))
    disobeyed: list[Finding] = []
    withdrawn: list[Finding] = []
    if batch:
        with _survived("obedience", batch[0]):
            disobeyed, withdrawn = obedience.find(batch, org)
    findings, posts, results = _read(batch, org, sessions)
    findings = [*disobeyed, *findings]
    for one in calls:
        sessions.count(one, one.number - (one.first_seq in firsts))
    sessions.save()
    tools_ran.send(None, results=results)
    raise_findings(findings, withdrawn)
    post([*posts, *marks_after([*findings, *withdrawn])])


def _read(
    batch: Sequence[Record], org: OrgPolicy, sessions: Logs
) -> tuple[list[Finding], list[WorkerResultRow], list[Stored]]:
    if not batch:
        return [], [], []
    teams = org.teams.keys() & {record.team_id for record in batch}
    policies: dict[UUID | None, Policy] = {id: org.policy_for(id) for id in teams if id}
    records = [r for r in batch if r.kind == Record.Kind.HOOK and r.team_id in policies]
    # Most records are calls that passed, and their text is read from their results.
    wanted = [r for r in records if r.event != PRE_TOOL or r.answer == "deny"]
    prefetch_related_objects(wanted, "payload")

    findings: list[Finding] = []
    with _survived(Check.UNKNOWN_SHAPE, batch[0]):
        findings += unknown_shape.find(records, org)
    posts: list[WorkerResultRow] = []
    results = []
    for record in records:
        session, tally = sessions.of(record)
        stored = Stored(record, policies[record.team_id], tally)
        for rule_id, find in ANALYSES.items() if stored.ran or stored.denied else ():
            if rule := stored.rule(rule_id):
                with _survived(rule_id, record):
                    findings += find(stored, rule)
        if record.event == PROMPT and record.rule and (rule := stored.rule(Check.SECRET)):
            with _survived(rule.id, record):
                findings += secrets.find_in_prompt(stored, rule)
        if session:
            with _survived("memory", record):
                gather(stored)
                posts += memory.save(stored, session.key)
                findings += review(stored, session)
        if stored.ran:
            results.append(stored)
    with _survived("coverage", batch[0]):
        analyzed.send(None, records=records)
    return findings, posts, results


@contextmanager
def _survived(work: str, record: Record) -> Iterator[None]:
    """One odd record must not stall its organization's analysis for ever."""
    try:
        yield
    except DatabaseError:
        raise
    except Exception as error:
        trace = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s failed on %s with %s\n%s", work, record.id, type(error).__name__, trace)
