"""Changes to registered MCP servers. Each needs an admin of the whole organization."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from approvals.mcp.models import McpServer, name_validator
from approvals.mcp.tasks import queue_reconnect
from audit import clock
from audit.changes import record_change
from audit.support.encryption import CannotUnseal
from audit.support.outbound import check_url
from policies.tenants import quotas
from policies.tenants.access import require
from policies.tenants.models import Member, Role

_NO_ACCESS = {"url": "", "headers": {}, "restart_url": "", "restart_secret": ""}
_HEADER = re.compile(r"[A-Za-z0-9-]{1,100}: [ -~]{1,8000}")
#: Headers that the HTTP client sets itself, so an admin cannot give them.
_RESERVED = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")


def servers_for(member: Member) -> QuerySet[McpServer]:
    return McpServer.objects.filter(organization_id=member.organization_id)


@transaction.atomic
def register_server(name: str, access: Mapping[str, Any], *, actor: Member) -> McpServer:
    require(actor, Role.ADMIN)
    # The lock keeps two admins from registering the same name at once.
    actor.organization.lock()
    server = McpServer(organization=actor.organization, name=name.strip().lower())
    try:
        name_validator(server.name)
    except ValidationError as error:
        raise ValidationError({"name": error}) from None
    if servers_for(actor).filter(name=server.name).exists():
        raise ValidationError({"name": "A server of this name is registered already."})
    quotas.MCP_SERVERS.check(actor.organization, servers_for(actor))
    _set_access(server, {**_NO_ACCESS, **access})
    _probe_soon(server)
    _record(server, actor, "registered", after=_described(server))
    return server


@transaction.atomic
def change_server(server: McpServer, changes: Mapping[str, Any], *, actor: Member) -> McpServer:
    """Change how the server is reached. What `changes` leaves out is kept."""
    require(actor, Role.ADMIN)
    server = servers_for(actor).select_for_update().get(id=server.id)
    before, kept = _described(server), _NO_ACCESS
    with suppress(CannotUnseal):  # then all of it has to be entered again
        kept = server.access
    _set_access(server, {**kept, **changes})
    if server.origin != before["origin"] and kept["headers"] and "headers" not in changes:
        raise ValidationError({"headers": "Enter the headers again to send them to another host."})
    if any(server.access[name] != kept[name] for name in ("url", "headers")):
        server.state, server.checked_at, server.last_error = McpServer.State.UNKNOWN, None, ""
    _probe_soon(server)
    after = {**_described(server), "changed": sorted(changes)}
    _record(server, actor, "changed", before=before, after=after)
    return server


@transaction.atomic
def remove_server(server: McpServer, *, actor: Member) -> None:
    require(actor, Role.ADMIN)
    _record(server, actor, "removed", before=_described(server))
    server.delete()


@transaction.atomic
def reconnect_now(server: McpServer, *, actor: Member) -> McpServer:
    require(actor, Role.ADMIN)
    server = servers_for(actor).select_for_update().get(id=server.id)
    _probe_soon(server)
    _record(server, actor, "reconnect")
    return server


def _probe_soon(server: McpServer) -> None:
    server.next_retry_at = clock.now()
    server.save()
    queue_reconnect(server.id)


def _set_access(server: McpServer, access: dict[str, Any]) -> None:
    problems: dict[str, Any] = {}
    for field in ("url", "restart_url") if access["restart_url"] else ("url",):
        try:
            check_url(access[field])
            urlsplit(access[field])
        except ValidationError as error:
            problems[field] = error
        except ValueError:
            problems[field] = "This is not an address."
    access["headers"] = {name.strip(): text.strip() for name, text in access["headers"].items()}
    if len(access["headers"]) > 20 or not all(
        _HEADER.fullmatch(f"{name}: {text}") and name.lower() not in _RESERVED
        for name, text in access["headers"].items()
    ):
        problems["headers"] = "Give up to 20 of your own, in ASCII, like `X-Api-Key: value`."
    if not access["restart_url"]:
        access["restart_secret"] = ""
    elif len(access["restart_secret"]) < 16:
        problems["restart_secret"] = (
            "The webhook is signed, with a secret of 16 characters or more."
        )
    if problems:
        raise ValidationError(problems)
    server.access = access
    server.origin, server.restart_origin = _origin(access["url"]), _origin(access["restart_url"])


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return url and f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def _described(server: McpServer) -> dict[str, str]:
    return {"origin": server.origin, "restart_origin": server.restart_origin}


def _record(server: McpServer, actor: Member, what: str, **change: Any) -> None:
    record_change(server.organization_id, actor, f"mcp-server.{what}", server.name, **change)
