"""Reconnect tasks. The schedule is in the database, so a lost message only causes a delay."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from celery import shared_task
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.analysis.pipeline import tools_ran
from approvals.analysis.tally import Stored
from approvals.mcp import reconnects
from approvals.mcp.models import McpServer
from audit.support.lanes import Lane

lane = Lane("reconnects", threads=64, connections=2)


@shared_task(name="mcp.reconnect")
def reconnect(server_id: str) -> None:
    _start(reconnects.due().filter(id=server_id))


@shared_task(name="mcp.sweep")
def sweep() -> None:
    _start(reconnects.due())


def _start(servers: QuerySet[McpServer]) -> None:
    for server_id, org_id in servers.values_list("id", "organization"):
        lane.add(org_id, reconnects.reconnect, server_id)


def queue_reconnect(server_id: UUID) -> None:
    def send() -> None:
        reconnect.apply_async((str(server_id),), retry=False)

    transaction.on_commit(send, robust=True)


@receiver(tools_ran)
def _after_tools(results: Sequence[Stored], **_: Any) -> None:
    for server_id in reconnects.note_failures(results):
        queue_reconnect(server_id)
