"""Requests, grants and ends exceptions, which let someone past one rule for a time."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals.holds.common import AlreadyDecided, Person, clean_text
from approvals.holds.models import RuleException
from approvals.holds.notifications import announcements
from audit.changes import Actor, record_change
from audit.models import Record
from policies.engine.rules import ActiveRule, PolicyError, check_exemption
from policies.sets.effective import policy_of
from policies.tenants import quotas
from policies.tenants.access import require, team_of
from policies.tenants.models import Member, Role, Team

HOURS_LIMIT = 90 * 24
PENDING_LIMIT = 50
State = RuleException.State


def in_force(org_id: UUID) -> QuerySet[RuleException]:
    return RuleException.objects.filter(
        Q(max_uses=None) | Q(uses__lt=F("max_uses")),
        organization_id=org_id,
        state=State.APPROVED,
        expires_at__gt=timezone.now(),
    )


def rules_named(team: Team, rule: str) -> list[ActiveRule]:
    """The team's rules with this id that an exception can excuse. Sets may share an id."""
    return [one for one in policy_of(team).rules if one.id == rule and not one.rule.check]


@transaction.atomic
def ask_for_exception(
    rule: str,
    reason: str,
    *,
    hours: int = 24,
    command: str = "",
    path: str = "",
    whole_team: bool = False,
    max_uses: int | None = None,
    record: Record | None = None,
    actor: Member,
) -> RuleException:
    """Ask for the actor or their team. With a denial's `record`, the team is that call's."""
    if record and record.person_id != actor.user_id:
        raise PermissionDenied("Only the person whose call it was can ask for an exception.")
    team = team_of(record.team_id, actor) if record else None
    wanted = RuleException(
        organization=actor.organization,
        team=team or actor.team,
        requester=actor.user,
        whole_team=whole_team,
        rule=rule.strip().lower(),
        command=clean_text(command, actor),
        path=clean_text(path, actor),
        reason=clean_text(reason, actor),
        hours=hours,
        max_uses=max_uses,
        record_id=record.id if record else None,
    )
    _check(wanted)
    wanted.save()
    announcements.announce_exception(wanted)
    terms = ("rule", "command", "path", "whole_team", "reason", "hours", "max_uses", "record_id")
    facts = {name: getattr(wanted, name) for name in terms}
    _record(wanted, actor, "requested", record.session if record else "", **facts)
    return wanted


def _check(wanted: RuleException) -> None:
    wanted.full_clean()
    if not 1 <= wanted.hours <= HOURS_LIMIT:
        raise ValidationError({"hours": f"An exception lasts from 1 to {HOURS_LIMIT} hours."})
    if not rules_named(wanted.team, wanted.rule):
        raise ValidationError(f"{wanted.team} has no rule {wanted.rule!r} that takes exceptions.")
    if "[redacted:" in wanted.command + wanted.path:
        raise ValidationError("Leave secrets out: the program and its subcommand are enough.")
    try:
        check_exemption(wanted.command, wanted.path)
    except PolicyError as error:
        raise ValidationError([problem.message for problem in error.problems]) from error
    waiting = wanted.organization.exceptions.filter(requester=wanted.requester, state=State.PENDING)
    if waiting.count() >= PENDING_LIMIT:
        raise ValidationError(f"You have {PENDING_LIMIT} exceptions waiting. Withdraw some first.")


def may_grant(exception: RuleException, member: Member) -> bool:
    """Raise unless the member may grant the exception. Returns whether its rule is locked."""
    if member.user_id == exception.requester_id:
        raise PermissionDenied("Nobody grants their own exception.")
    require(member, Role.REVIEWER, exception.team)
    rules = rules_named(exception.team, exception.rule)
    locked = any(one.locked for one in rules)
    if locked:
        require(member, Role.ADMIN)
    # One reviewer must not waive for days what they could not approve once.
    if any(one.rule.approvers or one.rule.approvals > 1 for one in rules):
        require(member, Role.ADMIN, exception.team)
    return locked


@transaction.atomic
def grant(exception: RuleException, note: str = "", *, actor: Member) -> None:
    locked = may_grant(exception, actor)
    others = in_force(exception.organization_id).exclude(pk=exception.pk)
    quotas.EXCEPTIONS.check(exception.organization, others)
    expires_at = timezone.now() + timedelta(hours=exception.hours)
    terms = {"approver": actor.user, "note": clean_text(note, actor), "expires_at": expires_at}
    _move(exception, [State.PENDING], State.APPROVED, actor, **terms, locked_too=locked)


@transaction.atomic
def refuse(exception: RuleException, note: str = "", *, actor: Member) -> None:
    require(actor, Role.REVIEWER, exception.team)
    note = clean_text(note, actor)
    _move(exception, [State.PENDING], State.REJECTED, actor, approver=actor.user, note=note)


@transaction.atomic
def revoke(exception: RuleException, *, actor: Member) -> None:
    """End it early, or withdraw the request."""
    if actor.user_id != exception.requester_id:
        require(actor, Role.REVIEWER, exception.team)
    _move(exception, [State.PENDING, State.APPROVED], State.REVOKED, actor)


def _move(
    exception: RuleException, old: list[State], new: State, actor: Member, **changes: object
) -> None:
    exception.organization.announce_change()
    moved = RuleException.objects.filter(pk=exception.pk, state__in=old).update(
        state=new, **changes
    )
    exception.refresh_from_db()
    if not moved:
        raise AlreadyDecided(f"This exception is already {exception.state}.")
    _record(exception, actor, new, note=exception.note, expires_at=exception.expires_at)


@transaction.atomic
def spend(org_id: UUID, ids: Sequence[str], person: Person, session: str) -> bool:
    """Count one use of each exception. If any has ended meanwhile, count none and return False."""
    found = list(in_force(org_id).select_for_update().filter(pk__in=ids).order_by("pk"))
    if len(found) < len(ids):
        return False
    for exception in found:
        exception.uses += 1
        exception.save(update_fields=["uses"])
        _record(exception, person, "used", session, uses=exception.uses)
    return True


def _record(
    exception: RuleException, actor: Actor, event: str, session: str = "", **facts: object
) -> None:
    record_change(
        exception.organization_id,
        actor,
        f"exception.{event}",
        str(exception),
        team=exception.team,
        session=session,
        after={"exception": exception.id, **facts},
    )
