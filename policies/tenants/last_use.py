"""When each token was last used. The gate only notes it in the journal, for the shipper."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from audit.ingest.entries import Entry, to_datetime
from policies.tenants.models import Token

#: A busy token costs one write in this time.
PRECISION = timedelta(minutes=1)


def note_use(token: Token) -> None:
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at >= PRECISION:
        _store(token.id, now)


class HookUses:
    """Takes the entries that the shipper has stored."""

    def __init__(self) -> None:
        self._stored: dict[UUID, datetime] = {}

    def __call__(self, entries: Iterable[Entry]) -> None:
        for token_id, at in {entry.token_id: entry.at for entry in entries}.items():
            if token_id is None:
                continue
            used, last = to_datetime(at), self._stored.get(token_id)
            if last is None or used - last >= PRECISION:
                _store(token_id, used)
                if len(self._stored) > 100_000:
                    self._stored.clear()
                self._stored[token_id] = used


def _store(token_id: UUID, at: datetime) -> None:
    """A journal that is shipped late does not move the time back."""
    earlier = Q(last_used_at=None) | Q(last_used_at__lt=at)
    Token.objects.filter(earlier, pk=token_id).update(last_used_at=at)
