"""Each process notes in the database that it is working."""

import os
import socket
from datetime import timedelta

from django.db.models.functions import Now
from django.utils import timezone

from approvals.health.models import Heartbeat
from audit import clock
from audit.integrity.signing import public_key

ROLES = ("gate", "pages", "shipper", "worker", "scheduler")
BEAT_SECONDS = 10
#: A process that has missed three beats is silent.
SILENT_SECONDS = 35
KEPT = timedelta(days=1)


def beat(role: str, *, first: bool = False, stopped: bool = False) -> None:
    before, now, after = timezone.now(), clock.now(), timezone.now()
    # The database read its clock at some moment in between, so only what lies outside is offset.
    offset = min(max(before, now), after) - now
    host = socket.gethostname()
    row = Heartbeat(
        process=f"{role} {host} {os.getpid()}",
        role=role,
        host=host,
        started_at=now,
        at=Now(),
        stopped=stopped,
        public_key=public_key(),
        clock_offset=offset.total_seconds(),
    )
    # In a container a new process can have the name of the last.
    changing = ["at", "stopped", "public_key", "clock_offset", *["started_at"] * first]
    Heartbeat.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["process"], update_fields=changing
    )
    if first:
        Heartbeat.objects.filter(role=role, at__lt=now - KEPT).delete()
