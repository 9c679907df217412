"""Reconnects registered MCP servers after a reported failure. Each row holds its own schedule."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.analysis.tally import Stored
from approvals.analysis.worker_results import post, worker_result
from approvals.decision.outages import backoff
from approvals.decision.signs import settings_of
from approvals.mcp.models import McpServer
from approvals.sessions.keys import recovery_key
from audit import clock
from audit.support import outbound, wrong_key
from audit.support.encryption import CannotUnseal, unseal
from audit.support.lanes import without_database
from policies.engine.rules import TeamSettings, compile_policy
from policies.engine.tools import split_mcp
from policies.packs import builtin_sets
from policies.packs.checks import Check

_LONGEST_PROBE, _LONGEST_WAIT = 20, 86400
#: How long a worker has for two handshakes and a webhook before another may take over.
_CLAIM = timedelta(seconds=60)
#: A recovery is remembered for as long as a gate keeps a circuit breaker.
_RECOVERY_LASTS = timedelta(days=1)


def note_failures(results: Sequence[Stored]) -> set[UUID]:
    """Schedule a reconnect for each registered server that these calls found down."""
    scheduled = set()
    for stored in results:
        record, cause = stored.record, stored.record.content.get("mcp_outage")
        if not (cause and (mcp := split_mcp(record.tool, record.client))):
            continue
        rule = stored.rule(Check.MCP_HEALTH)
        named = McpServer.objects.filter(organization_id=record.org_id, name=mcp[0].lower())
        if not (rule and rule.enforced and (server := named.select_for_update().first())):
            continue
        if server.healthy_at and record.at < server.healthy_at:
            continue
        server.timing = dict(rule.settings)
        if server.state != McpServer.State.UNHEALTHY:
            # A failure soon after a recovery is likely one laptop's trouble, so it waits.
            server.next_retry_at = max(clock.now(), server.trusted_until or record.at)
            server.state, server.attempts = McpServer.State.UNHEALTHY, 0
            server.last_error = f"A call failed ({cause})."
            scheduled.add(server.id)
        server.failed_at = record.at
        server.save()
    return scheduled


def due() -> QuerySet[McpServer]:
    now = clock.now()
    free = Q(claimed_until=None) | Q(claimed_until__lt=now)
    return McpServer.objects.filter(free, next_retry_at__lte=now)


def reconnect(server_id: UUID) -> None:
    if not (claimed := _claim(server_id)):
        return
    timing = _default_timing() | claimed.timing
    asked_waits, statuses = [timedelta()], [200]
    with without_database():
        seconds = min(timing["probe_seconds"], _LONGEST_PROBE)
        problem = _attempt(claimed, seconds, asked_waits, statuses)

    with transaction.atomic():
        if not (server := McpServer.objects.select_for_update().filter(id=server_id).first()):
            return
        now = clock.now()
        server.claimed_until = None
        # If an admin changed it meanwhile, this outcome is about another address.
        if server.sealed == claimed.sealed:
            server.checked_at, server.last_error = now, problem or server.last_error
            if problem:
                server.state, server.attempts = McpServer.State.UNHEALTHY, server.attempts + 1
                first, longest = timing["backoff_seconds"], timing["max_backoff_seconds"]
                retry_at = _after(now, backoff(server.attempts, first, longest))
                server.next_retry_at = max(retry_at, now + max(asked_waits))
            else:
                # Only a recovery from a reported failure starts a period of trust.
                if _has_failed(server):
                    server.trusted_until = _after(now, timing["trust_seconds"])
                server.state, server.attempts = McpServer.State.HEALTHY, 0
                server.healthy_at, server.next_retry_at = now, None
                server.http_status = statuses[-1]
                if server.http_status != 200:
                    server.last_error = f"It answered HTTP {server.http_status}."
        server.save()
        if server.healthy_at == now:
            key = recovery_key(server.organization_id, server.name)
            post([worker_result(key, now, _RECOVERY_LASTS, "")])


@transaction.atomic
def _claim(server_id: UUID) -> McpServer | None:
    free = due().select_related("organization").select_for_update(skip_locked=True, of=["self"])
    if not (server := free.filter(id=server_id).first()):
        return None
    row = McpServer.objects.filter(id=server_id)
    try:
        unseal(server.sealed)
    except CannotUnseal as error:
        if wrong_key.report("MCP server", server_id):
            row.exclude(last_error=str(error)).update(last_error=str(error))
        return None
    row.update(claimed_until=clock.now() + _CLAIM)
    return server


def _has_failed(server: McpServer) -> bool:
    """Whether a call has failed since the last success."""
    failed_at, healthy_at = server.failed_at, server.healthy_at
    return failed_at is not None and (healthy_at is None or failed_at > healthy_at)


def _attempt(
    server: McpServer, seconds: float, asked_waits: list[timedelta], statuses: list[int]
) -> str:
    """Try to reconnect, and return any problem.

    Each `Retry-After` is added to `asked_waits`, and a 4xx answer to `statuses`.
    """
    # The SDK takes a second to import, which only a worker that probes should pay.
    from approvals.mcp.handshake import check_server

    access = server.access

    def handshake() -> str:
        return check_server(
            access["url"], access["headers"], seconds, asked_waits.append, statuses.append
        )

    if not (_has_failed(server) and access["restart_url"]):
        return handshake()
    # A server that was slow to come up after the last restart must not be restarted again.
    if server.attempts and not handshake():
        return ""
    restart_problem = _restart(server, access, asked_waits)
    problem = handshake()
    return problem and f"{problem} {restart_problem}".strip()


def _restart(server: McpServer, access: dict[str, Any], asked_waits: list[timedelta]) -> str:
    message = {
        "type": "mcp.restart",
        "organization": server.organization.slug,
        "server": server.name,
        "attempt": server.attempts + 1,
        "timestamp": timezone.now().isoformat(),
    }
    body = json.dumps(message).encode()
    headers = outbound.signature_headers(access["restart_secret"], body)
    try:
        reply = outbound.post(
            access["restart_url"], body, {"Content-Type": "application/json", **headers}
        )
    except outbound.OutboundError as error:
        return f"The restart webhook failed: {error}"
    asked_waits.append(reply.retry_after)
    return "" if reply.status < 300 else f"The restart webhook answered HTTP {reply.status}."


def _after(moment: datetime, seconds: float) -> datetime:
    return moment + timedelta(seconds=min(max(seconds, 0), _LONGEST_WAIT))


@cache
def _default_timing() -> dict[str, Any]:
    return dict(
        settings_of(compile_policy(builtin_sets(), [], TeamSettings()), Check.MCP_HEALTH, "")
    )
