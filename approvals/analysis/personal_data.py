"""What an erasure does to summaries, reviews and session state."""

from datetime import timedelta
from typing import Any

import msgspec
import redis
from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.analysis.models import SessionLog, WorkerResultRow
from approvals.analysis.worker_results import post, worker_result
from approvals.sessions.keys import compaction_key, owned_by
from audit.erasure.registry import ELSEWHERE, covers
from audit.erasure.subjects import Subject

#: Long enough for every gate to replace its copy of a summary with the empty one.
_BLANK_LASTS = timedelta(minutes=1)


def _logs_of(subject: Subject) -> QuerySet[SessionLog]:
    return SessionLog.objects.filter(
        org_id=subject.org_id, person_id=subject.owner_id, session=subject.session
    )


def _blank_log(subject: Subject, rows: QuerySet[Any]) -> None:
    _logs_of(subject).update(tally=b"", candidates=[])


def _blank(summaries: QuerySet[Any]) -> None:
    keys, now = summaries.values_list("key", flat=True), timezone.now()
    post([worker_result(key, now, _BLANK_LASTS, "") for key in keys])


def _their_results(subject: Subject, rows: QuerySet[Any]) -> None:
    assert subject.person_id
    theirs = rows.filter(key__contains=owned_by(subject.org_id, subject.person_id))
    is_summary = ~Q(source="") | Q(key__endswith=compaction_key(""))
    theirs.exclude(is_summary).delete()
    _blank(theirs)
    others = rows.filter(subject.maybe_in("text"), key__contains=f":{subject.org_id.hex}:")
    post(
        worker_result(
            one.key, one.at, one.expires_at - one.at, subject.without(one.text), one.source
        )
        for one in others
    )


def _its_summaries(subject: Subject, rows: QuerySet[Any]) -> None:
    """The session's marks stay, since rules go by them."""
    keys = list(_logs_of(subject).values_list("key", flat=True))
    _blank(rows.filter(Q(source__in=keys) | Q(key__in=map(compaction_key, keys))))


def _their_logs(subject: Subject, rows: QuerySet[Any]) -> None:
    rows.filter(person_id=subject.person_id).delete()
    for pk, packed in rows.exclude(tally=b"").values_list("pk", "tally").iterator(200):
        if subject.address.encode() in bytes(packed).lower():
            tally = msgspec.msgpack.encode(subject.without(msgspec.msgpack.decode(packed)))
            rows.filter(pk=pk, tally=packed).update(tally=tally)


def _session_state(subject: Subject) -> None:
    if not (subject.person_id and settings.HOOKGATE_REDIS_URL):
        return
    with redis.Redis.from_url(settings.HOOKGATE_REDIS_URL, socket_timeout=5) as store:
        theirs = f"hookgate:*{owned_by(subject.org_id, subject.person_id)}*"
        for key in store.scan_iter(theirs, 1000):
            store.delete(key)


covers(SessionLog, "org_id", person=_their_logs, record=_blank_log)
covers(WorkerResultRow, "", person=_their_results, record=_its_summaries)
ELSEWHERE.append(_session_state)
