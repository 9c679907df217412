"""Follows each agent's latest denials until it is seen to obey or to ignore them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from approvals.analysis.obedience import ignored_denials
from approvals.clients.events import PRE_TOOL, PROMPT, SESSION_END, STOP
from approvals.connect import doctor
from approvals.fleet.models import Denial
from audit.models import Record

#: How many denials are kept for each agent, besides the one that coverage shows.
KEPT = 20
_TURN_ENDS = (STOP, SESSION_END, PROMPT)
_COPIED = ("id", "org_id", "person_id", "team_id", "service", "client", "session", "at")


def track_denials(records: Sequence[Record], **_: Any) -> None:
    """Silence proves nothing, so a denial is obeyed only once its turn has ended without it."""
    records = [r for r in records if r.session and not r.session.startswith(doctor.SESSION)]
    if not records:
        return
    denied = [record for record in records if (record.event, record.answer) == (PRE_TOOL, "deny")]
    new = (Denial(**{name: getattr(record, name) for name in _COPIED}) for record in denied)
    Denial.objects.bulk_create(new, ignore_conflicts=True)
    people = {record.person_id for record in records if record.person_id}
    theirs = Denial.objects.filter(org_id=records[0].org_id, person_id__in=people)
    followed = list(theirs.order_by("-at"))

    sessions = {denial.session for denial in followed}
    relevant = sorted((r for r in records if r.session in sessions), key=lambda record: record.at)
    ran = ignored_denials(relevant)
    ended = {(r.person_id, r.session): r.at for r in relevant if r.event in _TURN_ENDS}
    changed = []
    for denial in followed:
        over = ended.get((denial.person_id, denial.session), denial.at) > denial.at
        if denial.id in ran or (over and denial.outcome == Denial.Outcome.UNKNOWN):
            denial.outcome = Denial.Outcome.IGNORED if denial.id in ran else Denial.Outcome.OBEYED
            changed.append(denial)
    Denial.objects.bulk_update(changed, ["outcome"])
    theirs.filter(id__in=[denial.id for denial in _superseded(followed)]).delete()


def most_informative(denials: Sequence[Denial]) -> Denial | None:
    """Of one agent's denials, newest first, the one that says most about it.

    That is the latest with an outcome, unless another in the same session was ignored.
    """
    known = [denial for denial in denials if denial.outcome != Denial.Outcome.UNKNOWN]
    ignored = [denial for denial in known if denial.outcome == Denial.Outcome.IGNORED]
    same_session = [denial for denial in ignored if denial.session == known[0].session]
    return next(iter(same_session or known or denials), None)


def _superseded(newest_first: list[Denial]) -> list[Denial]:
    by_agent = defaultdict(list)
    for denial in newest_first:
        by_agent[denial.person_id, denial.service, denial.client].append(denial)
    return [old for own in by_agent.values() for old in own[KEPT:] if old != most_informative(own)]
