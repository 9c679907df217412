"""Says which request each tool result answers."""

from collections.abc import Iterable, Iterator

from django.db.models import OuterRef, Q, QuerySet, Subquery

from audit.models import Record

REQUEST = "PreToolUse"
RESULTS = ("PostToolUse", "PostToolUseFailure")


def pairs(records: Iterable[Record]) -> Iterator[tuple[Record | None, Record]]:
    """Each result with its request: by call id, or else the latest one of the same input."""
    ordered = sorted(records, key=lambda record: (record.at, record.id))
    # A call id holds even where two gates' clocks put the result first.
    latest = {_keys(one)[0]: one for one in reversed(ordered) if one.event == REQUEST}
    for record in ordered:
        by_id, by_input = _keys(record)
        if record.event == REQUEST:
            latest[by_id] = latest[by_input] = record
        elif record.event in RESULTS:
            request = latest.get(by_id) if record.call_id else None
            yield request or (latest.get(by_input) if record.input_hash else None), record


def without_echoes(records: QuerySet[Record]) -> QuerySet[Record]:
    """Leave out each result that only repeats its request, with no rule's word on it."""
    same = Q(call_id=OuterRef("call_id")) & ~Q(call_id="")
    same |= Q(input_hash=OuterRef("input_hash")) & ~Q(input_hash="")
    earlier = Record.objects.filter(
        same,
        org_id=OuterRef("org_id"),
        session=OuterRef("session"),
        id__lt=OuterRef("id"),
        # Not `=`, so that the session's index is the one read, backwards from the result.
        event__iexact=REQUEST,
        person__iexact=OuterRef("person"),
    )
    return records.alias(request=Subquery(earlier.order_by("-id").values("id")[:1])).filter(
        ~Q(event__in=RESULTS) | ~Q(rule="") | Q(request__isnull=True)
    )


def _keys(record: Record) -> tuple[tuple[object, ...], tuple[object, ...]]:
    scope = (record.person_id, record.session)
    return (*scope, "id", record.call_id), (*scope, "input", record.input_hash)
