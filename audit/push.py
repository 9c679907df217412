"""Sends records to a SIEM in chain order, at least once, from the last that it accepted."""

from datetime import timedelta
from uuid import UUID

import msgspec
from django.db.models import F, OuterRef, Subquery
from django.utils import timezone

from audit import outbound
from audit.export import as_json
from audit.lines import Line, lines_after
from audit.models import Chain, Destination
from audit.sealing import CannotUnseal, unseal

BATCH, BATCH_BYTES = 500, 900_000
TIMEOUT_SECONDS = 10
#: A killed worker's destination is taken up again after this.
LEASE = timedelta(seconds=3 * TIMEOUT_SECONDS)
LONGEST_PAUSE_SECONDS = 300


def destinations_due() -> list[UUID]:
    end = Chain.objects.filter(org_id=OuterRef("org_id")).values("seq")
    due = Destination.objects.filter(due_at__lte=timezone.now(), seq__lt=Subquery(end))
    return list(due.values_list("id", flat=True))


def push(destination_id: UUID) -> bool:
    """Send one batch. True if it was accepted, so that there may be more."""
    now = timezone.now()
    if not Destination.objects.filter(id=destination_id, due_at__lte=now).update(
        due_at=now + LEASE
    ):
        return False
    ours = Destination.objects.filter(id=destination_id, due_at=now + LEASE)
    if not (destination := ours.first()):
        return False
    lines = lines_after(destination.org_id, destination.seq, BATCH)
    try:
        reached = _send(destination, lines) if lines else destination.seq
    except (outbound.OutboundError, CannotUnseal) as error:
        pause = timedelta(seconds=min(2 ** min(destination.failures, 20), LONGEST_PAUSE_SECONDS))
        ours.update(failures=F("failures") + 1, error=str(error), due_at=timezone.now() + pause)
        return False
    ours.update(seq=reached, failures=0, error="", due_at=timezone.now())
    return bool(lines)


def _send(destination: Destination, lines: list[Line]) -> int:
    """The place of the last record sent, which is fewer than all if they are large."""
    events: list[bytes] = []
    size = 0
    for line in lines:
        event = _event(destination, line)
        if events and (size := size + len(event)) > BATCH_BYTES - len(events[0]):
            break
        events.append(event)
    while (status := _post(destination, b"".join(events))) == 413 and len(events) > 1:
        del events[len(events) // 2 :]
    if not 200 <= status < 300:
        raise outbound.OutboundError(f"{destination.origin} answered with status {status}.")
    return lines[len(events) - 1].seq


def _event(destination: Destination, line: Line) -> bytes:
    event = as_json(line, destination.format).encode()
    if destination.kind == Destination.Kind.SPLUNK:
        envelope = {
            "time": round(line.at.timestamp(), 3),
            "source": "hookgate",
            "sourcetype": f"hookgate:{destination.format}",
            "event": msgspec.Raw(event),
        }
        event = msgspec.json.encode(envelope)
    return event + b"\n"


def _post(destination: Destination, body: bytes) -> int:
    secret = unseal(destination.sealed_secret)
    if destination.kind == Destination.Kind.SPLUNK:
        headers = {"Content-Type": "application/json", "Authorization": f"Splunk {secret}"}
    else:
        headers = {"Content-Type": "application/x-ndjson"} | outbound.signature_headers(
            secret, body
        )
    url = unseal(destination.sealed_url)
    return outbound.post(url, body, headers, timeout=TIMEOUT_SECONDS).status
