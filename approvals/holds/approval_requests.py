"""The agent's side of an approval: asking for one, and spending it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.functions import Now
from django.utils import timezone

from approvals.holds.common import Person
from approvals.holds.models import Approval, ApproverGroup
from approvals.holds.notifications import announcements
from audit.changes import Actor, record_change
from policies.tenants.access import groups_named

PENDING_LIFE = timedelta(hours=4)
#: When a request escalates, unless one of its rules says otherwise.
ESCALATE_MINUTES = 10
#: How long a closed request keeps its copy of the call.
TEXT_LIFE = timedelta(hours=24)
#: The most requests that one person can have waiting.
PENDING_LIMIT = 2000
#: How far back a poll looks for decisions. It exceeds any gap that a held call survives.
RECENT = timedelta(seconds=10)


class Status(Enum):
    WAITING = auto()
    APPROVED = auto()
    REJECTED = auto()
    #: An identical call used the approval first.
    SPENT = auto()
    EXPIRED = auto()
    TOO_MANY = auto()


@dataclass(frozen=True, slots=True)
class Standing:
    status: Status
    approval_id: UUID | None = None
    #: Who decided it, and what they wrote.
    by: tuple[str, ...] = ()
    note: str = ""


def request_approval(wanted: Approval, other_keys: Sequence[str] = ()) -> Standing:
    """Join or spend the live request for this very call, or else open `wanted`."""
    try:
        return _request(wanted, other_keys)
    except IntegrityError:  # another gate opened it in the same moment
        return _request(wanted, other_keys)


@transaction.atomic
def _request(wanted: Approval, other_keys: Sequence[str]) -> Standing:
    live = Approval.objects.filter(organization_id=wanted.organization_id, live=True)
    found = live.select_for_update().filter(key__in=[wanted.key, *other_keys]).last()
    if found and found.expires_at <= timezone.now():
        _expire(found)
    elif found:
        if found.state == Approval.State.PENDING and wanted.waiters:
            until = max(found.held_until, wanted.held_until)
            live.filter(pk=found.pk).update(held_until=until, waiters=found.waiters + 1)
        return _use(found)

    own = live.filter(person_id=wanted.person_id)
    if own.filter(state=Approval.State.PENDING).count() >= PENDING_LIMIT:
        return Standing(Status.TOO_MANY)
    wanted.expires_at = timezone.now() + PENDING_LIFE
    wanted.escalates_at = _escalation_time(wanted)
    wanted.save(force_insert=True)
    put_to(wanted, [name for one in wanted.demanded for name in one.approvers])
    announcements.announce_approval(wanted)
    record_event(wanted, _requester(wanted), "requested", demands=wanted.demands)
    return Standing(Status.WAITING, wanted.id)


def _escalation_time(approval: Approval) -> datetime | None:
    """The latest that a rule asks for, so that no rule lets another's approvers in early."""
    asked = [one.escalation.after for one in approval.demanded if one.escalation]
    if not (asked or any(one.needs_others for one in approval.demanded)):
        return None
    minutes = max((after or ESCALATE_MINUTES for after in asked), default=ESCALATE_MINUTES)
    return approval.created_at + timedelta(minutes=minutes)


def put_to(approval: Approval, approvers: Sequence[str]) -> None:
    """Let the members of the groups among these see the request."""
    ApproverGroup.objects.bulk_create(
        ApproverGroup(organization_id=approval.organization_id, approval=approval, key=key)
        for key in groups_named(approvers)
    )


@transaction.atomic
def collect(org_id: UUID, approval_id: UUID) -> Standing:
    """The outcome for a held call. Of several identical calls, one approval lets only one run."""
    approval = Approval.objects.select_for_update().get(organization_id=org_id, pk=approval_id)
    if approval.live and approval.expires_at <= timezone.now():
        _expire(approval)
    return _use(approval)


def stop_waiting(org_id: UUID, approval_id: UUID) -> None:
    """One held call has gone without a decision. Identical ones may still wait."""
    now = timezone.now()
    Approval.objects.filter(organization_id=org_id, pk=approval_id, waiters__gt=0).update(
        waiters=F("waiters") - 1,
        held_until=Case(When(waiters=1, held_until__gt=now, then=now), default="held_until"),
    )


def _use(approval: Approval) -> Standing:
    if approval.state == Approval.State.PENDING:
        return Standing(Status.WAITING, approval.id)
    approved = approval.state == Approval.State.APPROVED
    if approval.state == Approval.State.EXPIRED or (approved and not approval.live):
        return Standing(Status.SPENT if approval.uses else Status.EXPIRED, approval.id)

    votes = approval.votes.filter(approves=approved).values_list("voter__email", "note")
    by, notes = zip(*votes, strict=True)
    approval.uses += approved
    if approval.lasting:
        approval.save(update_fields=["uses"])
    else:  # the agent is told of a rejection once, and may then ask again
        close(approval)
    if approved:
        record_event(approval, _requester(approval), "used", uses=approval.uses)
    status = Status.APPROVED if approved else Status.REJECTED
    return Standing(status, approval.id, by, " ".join(filter(None, notes)))


def recently_decided() -> set[UUID]:
    """The ids of all tenants' recent decisions, so that one query wakes a gate's held calls."""
    return set(Approval.objects.filter(decided_at__gt=Now() - RECENT).values_list("id", flat=True))


def sweep() -> None:
    """Close the requests that have expired, and erase the text of those closed long ago."""
    now = timezone.now()
    kept: QuerySet[Approval] = Approval.objects.filter(~Q(body=""))
    for pk in kept.filter(live=True, expires_at__lte=now).values_list("pk", flat=True)[:500]:
        with transaction.atomic():
            due = kept.select_for_update().filter(pk=pk, live=True, expires_at__lte=now)
            if approval := due.first():
                _expire(approval)
    if (stale := kept.filter(live=False, expires_at__lte=now - TEXT_LIFE)).exists():
        stale.update(body="", summary="")


def _expire(approval: Approval) -> None:
    pending = approval.state == Approval.State.PENDING
    if pending:
        approval.state, approval.decided_at = Approval.State.EXPIRED, Now()
    close(approval)
    if pending or (approval.state == Approval.State.APPROVED and not approval.uses):
        record_event(approval, _requester(approval), "expired")


def close(approval: Approval) -> None:
    approval.live, approval.expires_at = False, min(approval.expires_at, timezone.now())
    if approval.private:
        approval.body = approval.summary = ""
    approval.save()


def _requester(approval: Approval) -> Person:
    return Person(approval.person_id, str(approval.person))


def record_event(approval: Approval, actor: Actor | None, event: str, **facts: object) -> None:
    record_change(
        approval.organization_id,
        actor,
        f"approval.{event}",
        str(approval),
        team=approval.team,
        session=approval.session,
        after={"approval": approval.id, **facts},
    )
