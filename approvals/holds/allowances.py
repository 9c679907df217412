"""Allowances: the approvers of a held call waive one of its rules for that session, briefly.

An allowance is an exception that is bound to the session, and to the terms that they met.
"""

from datetime import timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from approvals.holds import exceptions, reviews
from approvals.holds.approval_requests import close, record_event
from approvals.holds.models import Approval, RuleException, Vote
from policies.tenants import quotas
from policies.tenants.models import Member, Role

DEFAULT_MINUTES, MINUTES_LIMIT = 15, 60


def may_allow(approval: Approval, rule: str, member: Member, *, in_browser: bool) -> bool:
    """Raise unless the member's word counts towards an allowance. Returns whether it is locked."""
    theirs = reviews.may_approve(approval, member, in_browser=in_browser)
    demands = {one for one in approval.demanded if one.rule == rule}
    if not demands:
        raise ValidationError(f"This call is held by {' and '.join(_rules(approval))}.")
    if not demands <= set(theirs):
        raise PermissionDenied(f"You are not among those who may approve {rule}.")
    if not approval.session:
        raise ValidationError("The agent named no session, so only this call can be approved.")
    if not (rules := exceptions.rules_named(approval.team, rule)):
        raise ValidationError(f"{approval.team} has no rule {rule} that takes exceptions.")
    if not demands <= exceptions.demands_now(rules):
        raise ValidationError(f"{rule} has changed, so only this call can be approved.")
    locked = any(one.locked for one in rules)
    if locked and not member.holds(Role.ADMIN):
        raise PermissionDenied(
            f"{rule} is locked, so only an organization admin can allow it for a session."
        )
    return locked


def allowable(approval: Approval, member: Member) -> list[str]:
    """The rules that the member could allow from a browser."""
    return [rule for rule in _rules(approval) if _counts(approval, rule, member)]


@transaction.atomic
def allow(
    approval: Approval,
    note: str = "",
    minutes: int = DEFAULT_MINUTES,
    rule: str = "",
    *,
    actor: Member,
    in_browser: bool,
) -> RuleException | None:
    """Approve the call, and vote to allow the rule. None until enough people have voted for it."""
    reviews.may_approve(approval, actor, in_browser=in_browser)
    if not 1 <= minutes <= MINUTES_LIMIT:
        raise ValidationError(f"A rule can be allowed for 1 to {MINUTES_LIMIT} minutes.")
    if not (rule := rule.strip().lower()):
        rule, *others = _rules(approval)
        if others:
            raise ValidationError(f"Name the rule to allow: {' or '.join([rule, *others])}.")
    actor.organization.lock()  # before any request's row, since several are closed
    locked = may_allow(approval, rule, actor, in_browser=in_browser)
    approval = reviews.approve(approval, note, actor=actor, in_browser=in_browser)
    approval.votes.filter(voter=actor.user).update(session_rule=rule, session_minutes=minutes)
    votes = [one for one in approval.votes.filter(session_rule=rule) if _stands(one, approval)]
    if len(votes) < max(one.approvals for one in approval.demanded if one.rule == rule):
        record_event(approval, actor, "allowance_proposed", rule=rule, minutes=minutes)
        return None
    allowance = _grant(approval, votes, locked, actor)
    _close_covered(approval, actor)
    return allowance


def _rules(approval: Approval) -> list[str]:
    return list(dict.fromkeys(one.rule for one in approval.demanded))


def _counts(approval: Approval, rule: str, member: Member) -> bool:
    try:
        may_allow(approval, rule, member, in_browser=True)
    except (PermissionDenied, ValidationError):
        return False
    return True


def _stands(vote: Vote, approval: Approval) -> bool:
    """Its voter may since have been frozen or left the group, or the rule have been locked."""
    voter = approval.organization.members.filter(user=vote.voter_id, user__is_active=True).first()
    return voter is not None and _counts(approval, vote.session_rule, voter)


def _grant(approval: Approval, votes: list[Vote], locked: bool, actor: Member) -> RuleException:
    org, minutes = actor.organization, min(one.session_minutes for one in votes)
    quotas.EXCEPTIONS.check(org, exceptions.in_force(org.id))
    org.announce_change()
    allowance = org.exceptions.create(
        team=approval.team,
        requester=approval.person,
        rule=votes[-1].session_rule,
        reason=f"Allowed from a held call, for {minutes} minute{'s' * (minutes > 1)}.",
        hours=0,
        state=RuleException.State.APPROVED,
        approver=actor.user,
        locked_too=locked,
        expires_at=timezone.now() + timedelta(minutes=minutes),
        session=approval.session,
        approval=approval,
    )
    exceptions.record_event(
        *(allowance, actor, "approved"),
        approval=approval.id,
        approvers=[one.voter.email for one in votes],
        minutes=minutes,
        expires_at=allowance.expires_at,
    )
    return allowance


def _close_covered(approval: Approval, actor: Member) -> None:
    """Close the session's requests that allowances now cover. Their gates release the calls.

    They are not approved one by one, since any of the person's sessions could use such an approval,
    and it would outlast the allowance.
    """
    org, same = actor.organization, {"team": approval.team_id, "session": approval.session}
    suspensions = exceptions.Suspensions()
    allowed = {
        demand
        for one in exceptions.in_force(org.id).filter(requester=approval.person_id, **same)
        if not suspensions.of(one)
        for demand in one.allowed
    }
    requests = org.approvals.filter(person=approval.person_id, live=True, **same)
    for one in requests.filter(expires_at__gt=timezone.now()).select_for_update().order_by("pk"):
        # A call that waits for this very approval takes it, with its note.
        unneeded = one == approval and one.held_until <= timezone.now()
        if (one.state == Approval.State.PENDING or unneeded) and set(one.demanded) <= allowed:
            one.state, one.decided_at = Approval.State.APPROVED, Now()
            one.ending, one.ended_by = Approval.Ending.ALLOWED, actor.user
            close(one)
            record_event(one, actor, "allowed", by_approval=approval.id)
