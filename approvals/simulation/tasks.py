from datetime import timedelta
from uuid import UUID

from celery import shared_task
from django.db import InterfaceError, OperationalError
from django.utils import timezone

from approvals.simulation import replay
from audit.support.lanes import Lane
from policies.replay import runs
from policies.replay.models import PlayedSession, Replay

STALLED, KEPT = timedelta(seconds=20), timedelta(days=14)

lane = Lane("replays", threads=2)


@shared_task(name=runs.TASK)
def advance(replay_id: str) -> None:
    wanted = Replay.objects.filter(id=replay_id)
    if org_id := wanted.values_list("organization", flat=True).first():
        lane.add(org_id, _take_turn, UUID(replay_id))


def _take_turn(replay_id: UUID) -> bool:
    try:
        return replay.advance(replay_id)
    except (InterfaceError, OperationalError):  # the database is away, and the sweep will retry
        raise
    except Exception:
        Replay.objects.filter(id=replay_id).update(state=Replay.State.FAILED)
        raise


@shared_task(name="replay.sweep")
def sweep() -> None:
    """Pick up replays whose message or worker was lost, and delete old ones."""
    now = timezone.now()
    stalled = Replay.objects.filter(state=Replay.State.RUNNING, advanced_at__lt=now - STALLED)
    for replay_id in stalled.values_list("id", flat=True):
        runs.queue(replay_id)
    PlayedSession.objects.exclude(replay__state=Replay.State.RUNNING).delete()
    Replay.objects.filter(started_at__lt=now - KEPT).delete()
