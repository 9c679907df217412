"""The reviewer's side of an approval: approving, rejecting or withdrawing it."""

from datetime import timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from approvals.decision.demands import Demand
from approvals.holds.access import demands_open_to, may_stop
from approvals.holds.approval_requests import close, record_event
from approvals.holds.common import AlreadyDecided, clean_text, require_still_here
from approvals.holds.models import Approval
from policies.tenants.access import acts_through, require, require_unfrozen
from policies.tenants.models import Member, Role

#: How long a decision waits for the agent to send the call again.
DECISION_LIFE = timedelta(hours=1)
MINUTES_LIMIT = 8 * 60


def unmet(approval: Approval) -> list[Demand]:
    counted = [place for vote in approval.votes.all() for place in vote.meets]
    return [one for at, one in enumerate(approval.demanded) if counted.count(at) < one.approvals]


def is_own(approval: Approval, member: Member) -> bool:
    """Someone who holds a service account's token could have made its call themselves."""
    if member.user_id == approval.person_id:
        return True
    return bool(approval.service) and acts_through(member, approval.person_id, approval.created_at)


def may_approve(approval: Approval, member: Member, *, in_browser: bool) -> list[Demand]:
    """The demands that this member's approval counts towards. Raises if there are none."""
    if not is_own(approval, member):
        if not (demands := demands_open_to(member, approval)):
            require(member, Role.REVIEWER, approval.team)
        why_not = "The rule names who may approve this, and you are not among them."
    elif in_browser:
        demands = [one for one in approval.demanded if one.self_approval]
        why_not = "This is your own call, so someone else has to approve it."
    else:  # the agent could have read the token
        demands, why_not = [], "Nobody approves their own call with a token, or from Slack."
    if not demands:
        raise PermissionDenied(why_not)
    require_unfrozen(member)
    return demands


@transaction.atomic
def approve(
    approval: Approval,
    note: str = "",
    minutes: int = 0,
    *,
    actor: Member,
    in_browser: bool,
    via: str = "",
) -> Approval:
    """Add an approval. With `minutes`, the same call can be repeated for that long."""
    demands = may_approve(approval, actor, in_browser=in_browser)
    if not 0 <= minutes <= MINUTES_LIMIT:
        raise ValidationError(f"An approval can last {MINUTES_LIMIT} minutes at most.")
    approval = _still_pending(approval)
    require_still_here(approval.person, actor)
    if approval.votes.filter(voter=actor.user).exists():
        raise AlreadyDecided("You have approved this already. It needs another person too.")
    if not set(demands) & set(unmet(approval)):
        raise AlreadyDecided("What you can approve is approved. The rest needs another person.")
    meets = [approval.demanded.index(one) for one in demands]
    vote = approval.votes.create(
        voter=actor.user, approves=True, meets=meets, minutes=minutes, note=clean_text(note, actor)
    )
    complete = not unmet(approval)
    if complete:
        minutes = min(one.minutes for one in approval.votes.all())  # the shortest time wins
        approval.lasting = minutes > 0
        _decide(approval, Approval.State.APPROVED, timedelta(minutes=minutes) or DECISION_LIFE)
    event = "approved" if complete else "seconded"
    record_event(approval, actor, event, note=vote.note, minutes=minutes, **_way(via))
    return approval


@transaction.atomic
def reject(approval: Approval, note: str = "", *, actor: Member, via: str = "") -> Approval:
    """Any one approver or reviewer of the team can say no, and so can the developer."""
    _require_a_say(approval, actor)
    approval = _still_pending(approval)
    vote = approval.votes.create(voter=actor.user, approves=False, note=clean_text(note, actor))
    _decide(approval, Approval.State.REJECTED, DECISION_LIFE)
    record_event(approval, actor, "rejected", note=vote.note, **_way(via))
    return approval


@transaction.atomic
def withdraw(approval: Approval, *, actor: Member) -> None:
    """Take back an approval that can still be used. An allowance is revoked by itself."""
    _require_a_say(approval, actor)
    approval = Approval.objects.select_for_update().get(pk=approval.pk)
    if approval.state != Approval.State.APPROVED or not approval.is_open:
        raise AlreadyDecided("There is no approval in force to withdraw.")
    approval.ending, approval.ended_by = Approval.Ending.WITHDRAWN, actor.user
    close(approval)
    record_event(approval, actor, "withdrawn")


def _way(via: str) -> dict[str, str]:
    """For the trail: the outside service that vouched for the actor, if one did."""
    return {"via": via} if via else {}


def _require_a_say(approval: Approval, actor: Member) -> None:
    if not may_stop(approval, actor):
        require(actor, Role.REVIEWER, approval.team)


def _still_pending(approval: Approval) -> Approval:
    """Lock the row and check that it is pending, so that of two reviewers only one decides."""
    approval = Approval.objects.select_for_update().get(pk=approval.pk)
    if approval.ending == Approval.Ending.CANCELLED:
        raise AlreadyDecided(f"This request was cancelled when {approval.person} left.")
    if approval.standing == Approval.State.EXPIRED:
        raise AlreadyDecided("This request has expired.")
    if approval.state != Approval.State.PENDING:
        raise AlreadyDecided(f"This request is already {approval.ending or approval.state}.")
    return approval


def _decide(approval: Approval, state: Approval.State, life: timedelta) -> None:
    approval.state, approval.expires_at = state, timezone.now() + life
    approval.decided_at = Now()  # by the database's clock, which the gates' polls also use
    approval.save()
