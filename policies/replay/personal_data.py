"""What an erasure does to replays."""

from typing import Any

from django.db.models import QuerySet

from audit.erasure.registry import covers
from audit.erasure.subjects import Subject
from policies.replay.models import PlayedSession, Replay, Result


def _cancel(subject: Subject, rows: QuerySet[Any]) -> None:
    """A running replay holds sessions' states, which are packed and do not say whose they are."""
    rows.filter(state=Replay.State.RUNNING).update(state=Replay.State.CANCELLED)


def _drop(subject: Subject, rows: QuerySet[Any]) -> None:
    rows.exclude(replay__state=Replay.State.RUNNING).delete()


covers(Replay, "organization_id", person=_cancel, record=_cancel)
covers(PlayedSession, "replay__organization_id", person=_drop, record=_drop)
covers(Result, "replay__organization_id")
