"""Sends records to a SIEM in chain order, at least once, from the last that it accepted."""

import logging
from datetime import timedelta
from uuid import UUID

import msgspec
from django.db.models import F, OuterRef, Subquery

from audit import clock
from audit.export import otlp, splunk
from audit.export.formats import as_json
from audit.export.lines import Line, lines_after
from audit.models import Chain, Destination
from audit.support import outbound, wrong_key
from audit.support.encryption import CannotUnseal, seal, unseal
from audit.support.lanes import without_database

log = logging.getLogger(__name__)

BATCH, BATCH_BYTES = 500, 900_000
TIMEOUT_SECONDS = 10
#: A killed worker's destination is taken up again after this.
LEASE = timedelta(seconds=3 * TIMEOUT_SECONDS)
LONGEST_PAUSE_SECONDS = 300
#: How many batches can be waiting for Splunk's acknowledgement.
MOST_PENDING = 50
#: When an acknowledgement that has not come is shown as an error, and when the batch is sent again.
ACK_LATE, ACK_LOST = timedelta(seconds=30), timedelta(minutes=5)


class _Refused(outbound.OutboundError):
    def __init__(self, message: str, retry_after: timedelta = timedelta()) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def destinations_due() -> dict[UUID, UUID]:
    """The ids of the destinations that have records to send, each with its organization's id."""
    end = Chain.objects.filter(org_id=OuterRef("org_id")).values("seq")
    due = Destination.objects.filter(due_at__lte=clock.now(), seq__lt=Subquery(end))
    return dict(due.values_list("id", "org_id"))


def push(destination_id: UUID) -> bool:
    """Send one batch, or ask after those already sent. True if there may be more to do now."""
    now, row = clock.now(), Destination.objects.filter(id=destination_id)
    if not (destination := row.filter(due_at__lte=now).first()):
        return False
    try:
        exchange = _Exchange(destination)
    except CannotUnseal as error:
        if wrong_key.report("destination", destination_id) and destination.error != str(error):
            row.update(error=str(error))
        return False
    if not row.filter(due_at=destination.due_at).update(due_at=now + LEASE):
        return False
    ours = row.filter(due_at=now + LEASE)
    try:
        more = exchange.step()
    except outbound.OutboundError as error:
        pause = timedelta(seconds=min(2 ** min(destination.failures, 20), LONGEST_PAUSE_SECONDS))
        if isinstance(error, _Refused):
            pause = max(pause, error.retry_after)
        failed = {"failures": F("failures") + 1, "error": str(error)}
        ours.update(**failed, due_at=clock.now() + pause, sealed_pending=exchange.sealed_pending)
        return False
    mended = {"failures": 0, "error": exchange.warning} if exchange.seq > destination.seq else {}
    ours.update(
        **mended, seq=exchange.seq, due_at=clock.now(), sealed_pending=exchange.sealed_pending
    )
    return more


class _Exchange:
    """One turn with a destination. `seq` and `sealed_pending` are what its row should then hold."""

    def __init__(self, destination: Destination) -> None:
        self.seq, self.warning = destination.seq, ""
        self._otlp = destination.kind == Destination.Kind.OTLP
        self._destination, self._splunk = destination, destination.kind == Destination.Kind.SPLUNK
        self._url, self._secret = unseal(destination.sealed_url), unseal(destination.sealed_secret)
        stored = unseal(destination.sealed_pending) if destination.sealed_pending else "{}"
        self._pending = msgspec.json.decode(stored, type=splunk.Pending)
        # An older worker, which knows nothing of acknowledgements, may have gone on meanwhile.
        self._pending.batches = [one for one in self._pending.batches if one.seq > self.seq]

    @property
    def sealed_pending(self) -> str:
        return seal(msgspec.json.encode(self._pending).decode()) if self._pending.batches else ""

    def step(self) -> bool:
        batches = self._pending.batches
        waited = clock.now() - batches[0].sent_at if batches else timedelta()
        if len(batches) < MOST_PENDING and waited < ACK_LATE:
            after = batches[-1].seq if batches else self.seq
            if lines := lines_after(self._destination.org_id, after, BATCH):
                self._send(lines)
                return True
        try:
            if batches and self._collect_acknowledgements():
                return True
        except _Refused:
            if waited < ACK_LOST:
                raise
        if waited >= ACK_LOST:
            batches.clear()
        if waited >= ACK_LATE:
            origin = self._destination.origin
            raise _Refused(f"{origin} took records, but has not acknowledged indexing them.")
        return False

    def _send(self, lines: list[Line]) -> None:
        """Send the lines as one batch, or as many of them as fit."""
        events: list[bytes] = []
        size = 0
        for line in lines:
            event = _event(self._destination, line)
            if events and (size := size + len(event)) > BATCH_BYTES - len(events[0]):
                break
            events.append(event)
        join = otlp.request if self._otlp else b"".join
        while (reply := self._post(self._url, join(events))).status == 413 and len(events) > 1:
            del events[len(events) // 2 :]
        self._require_success(reply)
        reached, batches = lines[len(events) - 1].seq, self._pending.batches
        if self._otlp and (rejected := otlp.rejected(reply.body)):
            # OTLP does not say which, and forbids sending them again.
            origin, first = self._destination.origin, lines[0].seq
            self.warning = f"{origin} dropped {rejected:,} of records {first} to {reached}."
            log.warning("%s", self.warning)
        ack_id = splunk.read(reply.body).ack_id if self._splunk else None
        if batches and (ack_id is None or ack_id <= batches[-1].ack_id):
            batches.clear()
            raise _Refused(f"{self._destination.origin} lost track of records. They are resent.")
        if ack_id is None:
            self.seq = reached
        else:
            batches.append(splunk.Batch(ack_id, reached, clock.now()))

    def _collect_acknowledgements(self) -> bool:
        """Ask Splunk which batches it has indexed. Returns True if the oldest is among them."""
        batches, before = self._pending.batches, self.seq
        asked = {"acks": [batch.ack_id for batch in batches if not batch.indexed]}
        reply = self._post(splunk.ack_url(self._url), msgspec.json.encode(asked))
        self._require_success(reply)
        acks = splunk.read(reply.body).acks
        for batch in batches:
            batch.indexed |= acks.get(batch.ack_id, False)
        while batches and batches[0].indexed:
            self.seq = batches.pop(0).seq
        return self.seq > before

    def _post(self, url: str, body: bytes) -> outbound.Reply:
        if self._splunk:
            headers = splunk.headers(self._secret, self._destination.id, self._pending)
        elif self._otlp:
            headers = otlp.headers(self._secret)
        else:
            headers = {"Content-Type": "application/x-ndjson"}
            headers |= outbound.signature_headers(self._secret, body)
        with without_database():
            reply = outbound.post(url, body, headers, timeout=TIMEOUT_SECONDS)
        self._pending.cookies = reply.cookies or self._pending.cookies
        return reply

    def _require_success(self, reply: outbound.Reply) -> None:
        if not 200 <= reply.status < 300:
            said = splunk.error_text(reply.body, self._secret) if self._splunk else ""
            problem = f"{self._destination.origin} answered with status {reply.status}"
            raise _Refused(f"{problem}: {said}" if said else f"{problem}.", reply.retry_after)


def _event(destination: Destination, line: Line) -> bytes:
    text = as_json(line, destination.format)
    if destination.kind == Destination.Kind.OTLP:
        return otlp.log_record(line, text)
    event = text.encode()
    if destination.kind == Destination.Kind.SPLUNK:
        envelope = {
            "time": round(line.at.timestamp(), 3),
            "source": "hookgate",
            "sourcetype": f"hookgate:{destination.format}",
            "event": msgspec.Raw(event),
        }
        event = msgspec.json.encode(envelope)
    return event + b"\n"
