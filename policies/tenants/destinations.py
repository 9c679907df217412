"""The SIEMs that an organization's trail is pushed to."""

import base64
import secrets
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from audit import clock
from audit.changes import record_change
from audit.export import otlp
from audit.models import Chain, Destination
from audit.support.encryption import seal
from audit.support.outbound import check_url
from policies.tenants import quotas
from policies.tenants.access import require
from policies.tenants.models import Member, Role

HEC_PATH = "/services/collector/event"


def destinations_for(member: Member) -> QuerySet[Destination]:
    require(member, Role.ADMIN)
    return Destination.objects.filter(org_id=member.organization_id).order_by("id")


@transaction.atomic
def add_destination(
    actor: Member, *, kind: str, url: str, format: str, secret: str = "", history: bool = False
) -> tuple[Destination, str]:
    """Add a destination and return it with its secret. A webhook is given one if it has none."""
    existing = destinations_for(actor)
    try:
        check_url(url)
        parts = urlsplit(url)
    except (ValidationError, ValueError) as error:
        raise ValidationError({"url": getattr(error, "messages", "Enter an address.")}) from None
    if not (secret.isascii() and secret.isprintable()):
        raise ValidationError({"secret": "Use printable ASCII characters only."})
    if kind == Destination.Kind.SPLUNK:
        if not secret:
            raise ValidationError({"secret": "Enter the collector's token."})
        if parts.path in ("", "/"):
            url = parts._replace(path=HEC_PATH).geturl()
    elif kind == Destination.Kind.OTLP:
        if otlp.names_reserved_header(secret):
            raise ValidationError({"secret": "Hookgate sets that header itself."})
        if not (path := parts.path.rstrip("/")).endswith("/logs"):
            path += otlp.PATH
        url = parts._replace(path=path).geturl()
    elif not secret:
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(33)).decode()
    # This takes the organization's lock, so it comes after the address check, which can be slow.
    quotas.DESTINATIONS.check(actor.organization, existing)
    end = Chain.objects.filter(org_id=actor.organization_id).first()
    destination = Destination.objects.create(
        org_id=actor.organization_id,
        kind=kind,
        format=format,
        origin=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        sealed_url=seal(url),
        sealed_secret=seal(secret),
        seq=end.seq if end and not history else 0,
    )
    after = {"kind": kind, "format": format, "after_record": destination.seq}
    record_change(destination.org_id, actor, "destination.created", destination.origin, after=after)
    return destination, secret


@transaction.atomic
def remove_destination(destination: Destination, *, actor: Member) -> None:
    require(actor, Role.ADMIN)
    before = {"kind": destination.kind, "format": destination.format, "reached": destination.seq}
    destination.delete()
    record_change(
        destination.org_id, actor, "destination.deleted", destination.origin, before=before
    )


def retry_now(destination: Destination, *, actor: Member) -> None:
    require(actor, Role.ADMIN)
    Destination.objects.filter(id=destination.id, failures__gt=0).update(due_at=clock.now())
