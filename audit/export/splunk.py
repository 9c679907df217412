"""What Splunk's HTTP Event Collector adds to a push: its errors, and indexer acknowledgement.

With acknowledgement on, a 200 means only that a batch was received. It comes with an id, which the
sender asks about on the same channel until the batch is indexed, and sends again if it never is.
"""

from contextlib import suppress
from datetime import datetime
from urllib.parse import urlsplit
from uuid import UUID

import msgspec

from audit.ingest.entries import column_text
from audit.redaction.secrets import mask_secrets

_COLLECTOR = "/services/collector"


class Answer(msgspec.Struct):
    text: str = ""
    ack_id: int | None = msgspec.field(default=None, name="ackId")
    acks: dict[int, bool] = {}


class Batch(msgspec.Struct):
    ack_id: int
    #: The sequence number of the batch's last record.
    seq: int
    sent_at: datetime
    #: Whether Splunk has acknowledged it. That is stored, because Splunk says so only once.
    indexed: bool = False


class Pending(msgspec.Struct):
    """The batches that were sent after the last acknowledged record, oldest first."""

    batches: list[Batch] = []
    #: The load balancer's cookies, which lead back to the indexer that knows these ids.
    cookies: dict[str, str] = {}


def headers(token: str, channel: UUID, pending: Pending) -> dict[str, str]:
    cookie = "; ".join(f"{name}={value}" for name, value in pending.cookies.items())
    return {
        "Content-Type": "application/json",
        "Authorization": f"Splunk {token}",
        "X-Splunk-Request-Channel": str(channel),
    } | ({"Cookie": cookie} if cookie else {})


def ack_url(url: str) -> str:
    parts = urlsplit(url)
    prefix = parts.path.partition(_COLLECTOR)[0] if _COLLECTOR in parts.path else ""
    return parts._replace(path=f"{prefix}{_COLLECTOR}/ack").geturl()


def read(body: bytes) -> Answer:
    with suppress(msgspec.MsgspecError, RecursionError, UnicodeError):
        return msgspec.json.decode(body, type=Answer)
    return Answer()


def error_text(body: bytes, token: str) -> str:
    """Splunk's own words, fit to show. Any other page, such as a proxy's, gives nothing."""
    text = mask_secrets(read(body).text.replace(token, "[token]")[:10_000])
    return column_text("".join(char if char.isprintable() else " " for char in text).strip(), 200)
