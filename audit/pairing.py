"""Says which request each tool result answers."""

from collections.abc import Iterable, Iterator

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


def _keys(record: Record) -> tuple[tuple[object, ...], tuple[object, ...]]:
    scope = (record.person_id, record.session)
    return (*scope, "id", record.call_id), (*scope, "input", record.input_hash)
