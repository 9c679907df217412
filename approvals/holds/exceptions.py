"""Requests, grants and ends exceptions, which let someone past a rule for a time."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cache
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals.decision.demands import Demand, demand_of
from approvals.holds.access import may_revoke
from approvals.holds.common import (
    AlreadyDecided,
    Person,
    clean_text,
    require_still_here,
    was_stopped,
)
from approvals.holds.models import RuleException
from approvals.holds.notifications import announcements
from approvals.holds.reach import left_uncovered
from audit.changes import Actor, record_change
from audit.models import Record
from policies.engine.rules import ActiveRule, PolicyError, check_exemption
from policies.packs.checks import CHECKS, is_transient
from policies.sets.effective import load_org_policy, policy_of
from policies.tenants import quotas
from policies.tenants.access import require, require_unfrozen, team_of
from policies.tenants.models import Member, Role, Team

HOURS_LIMIT = 90 * 24
PENDING_LIMIT = 50
State = RuleException.State
_TERMS = (
    *("rule", "command", "path", "exact", "whole_team"),
    *("reason", "hours", "max_uses", "record_id"),
)


def in_force(org_id: UUID) -> QuerySet[RuleException]:
    return RuleException.objects.filter(
        Q(max_uses=None) | Q(uses__lt=F("max_uses")),
        organization_id=org_id,
        state=State.APPROVED,
        expires_at__gt=timezone.now(),
    )


def rules_named(team: Team, *ids: str) -> list[ActiveRule]:
    """The team's rules with these ids that an exception can excuse. Sets may share an id."""
    return [one for one in policy_of(team).rules if one.id in ids and not one.rule.check]


def demands_now(rules: Iterable[ActiveRule]) -> set[Demand]:
    """What these rules would demand of a call that they held now."""
    return {demand for one in rules if (demand := demand_of(one.hit()))}


class Suspensions:
    """Finds the active exceptions that a later lock has stopped, or allowances a change of terms.

    It reads the policy once.
    """

    def __init__(self) -> None:
        self._policy_of_org = cache(load_org_policy)

    def of(self, exception: RuleException) -> list[str]:
        """The rules that it no longer lets anything past."""
        if exception.standing != "active" or (exception.locked_too and not exception.session):
            return []
        policy = self._policy_of_org(exception.organization_id).policy_for(exception.team_id)
        if exception.session and not set(exception.allowed) <= demands_now(policy.rules):
            return [exception.rule]
        locked = {one.id for one in policy.rules if one.locked and not exception.locked_too}
        return [rule for rule in exception.rules if rule in locked]


def why_no_exception(record: Record, team: Team | None) -> str:
    """Why no exception can let the recorded call through. Empty if one can."""
    content = record.content
    if team is None or not was_stopped(record):
        return "No rule stopped this call."
    if is_transient(record.rule):
        return f"{record.rule} takes no exceptions, and needs none: the agent is told to retry."
    if record.rule in CHECKS:
        return f"{record.rule} takes no exceptions. An admin can tune it or switch it off."
    if not rules_named(team, record.rule):
        return f"{team} no longer has the rule {record.rule}."
    if content.get("why", {}).get("matched") == "" and not content.get("metadata_only"):
        return f"{record.rule} could not check this call, and no exception excuses that."
    return ""


def why_not_exact(record: Record) -> str:
    """Why an exception cannot be bound to the recorded call. Empty if it can."""
    if "exact" in record.content:
        return ""
    return (
        "This record does not identify its call: it is too old, or the input came cut short."
        " Have the agent send the call again, whole, and follow the new link."
    )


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
    exact: bool = False,
    check_pattern: bool = True,
    actor: Member,
) -> RuleException:
    """Ask for the actor or their team.

    With a denial's `record`, the team is that call's, the call is covered whichever rules stopped
    it, and an empty `rule` means the one that the denial named. With `check_pattern`, a command or
    a path must itself cover the call.
    """
    if record and record.person_id != actor.user_id:
        raise PermissionDenied("Only the person whose call it was can ask for an exception.")
    team = team_of(record.team_id, actor) if record else None
    if record and (why_not := why_no_exception(record, team)):
        raise ValidationError(why_not)
    call = record.content.get("exact", {}) if record else {}
    wanted = RuleException(
        organization=actor.organization,
        team=team or actor.team,
        requester=actor.user,
        whole_team=whole_team,
        rule=rule.strip().lower() or (record.rule if record else ""),
        command=clean_text(command, actor),
        path=clean_text(path, actor),
        reason=clean_text(reason, actor),
        hours=hours,
        max_uses=max_uses,
        record_id=record.id if record else None,
        call_key=call.get("key", ""),
        call_rules=call.get("rules", []),
        exact=exact,
    )
    if record and (same := _waiting_like(wanted)):
        return same
    _check(wanted)
    _check_against(record, wanted)
    if check_pattern and record and (command or path) and (left := left_uncovered(wanted, record)):
        raise ValidationError(
            f"This pattern does not cover the call: {wanted.rule} would still stop “{left}”."
            " Change it, or leave it empty to ask for the exact call."
        )
    wanted.save()
    announcements.announce_exception(wanted)
    facts = {name: getattr(wanted, name) for name in (*_TERMS, "call_rules")}
    record_event(wanted, actor, "requested", record.session if record else "", **facts)
    return wanted


def _waiting_like(wanted: RuleException) -> RuleException | None:
    """The same request, if it was made already, as from a second tab."""
    wanted.organization.lock()
    waiting = wanted.organization.exceptions.filter(requester=wanted.requester, state=State.PENDING)
    for one in waiting.filter(record_id=wanted.record_id):
        if all(getattr(one, name) == getattr(wanted, name) for name in _TERMS):
            return one
    return None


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


def _check_against(record: Record | None, wanted: RuleException) -> None:
    pattern = wanted.command or wanted.path
    if wanted.exact and (pattern or record is None):
        raise ValidationError("An exact exception takes a decision, and no command or path.")
    if record is None:
        return
    if wanted.exact and (why_not := why_not_exact(record)):
        raise ValidationError(why_not)
    if wanted.call_rules and wanted.rule not in wanted.call_rules:
        stopped_by = " and ".join(wanted.call_rules)
        raise ValidationError(f"This call was stopped by {stopped_by}, not by {wanted.rule}.")


def may_grant(exception: RuleException, member: Member) -> bool:
    """Raise unless the member may grant the exception. Returns whether a rule of it is locked."""
    if member.user_id == exception.requester_id:
        raise PermissionDenied("Nobody grants their own exception.")
    require(member, Role.REVIEWER, exception.team)
    require_unfrozen(member)
    rules = rules_named(exception.team, *exception.rules)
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
    if exception.state == State.PENDING:
        require_still_here(exception.requester, actor)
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
    if not may_revoke(exception, actor):
        require(actor, Role.REVIEWER, exception.team)
    end(exception, actor)


def end(exception: RuleException, actor: Member | None) -> None:
    ending = {"ended_at": exception.ended_at or timezone.now(), "ended_by": actor and actor.user}
    _move(exception, [State.PENDING, State.APPROVED], State.REVOKED, actor, **ending)


def _move(
    exception: RuleException, old: list[State], new: State, actor: Member | None, **changes: object
) -> None:
    exception.organization.announce_change()
    moved = RuleException.objects.filter(pk=exception.pk, state__in=old).update(
        state=new, **changes
    )
    exception.refresh_from_db()
    if not moved:
        raise AlreadyDecided(f"This exception is already {exception.state}.")
    record_event(exception, actor, new, note=exception.note, expires_at=exception.expires_at)


@transaction.atomic
def spend(org_id: UUID, ids: Sequence[str], person: Person, session: str) -> bool:
    """Count one use of each exception. If any has ended meanwhile, count none and return False."""
    found = list(in_force(org_id).select_for_update().filter(pk__in=ids).order_by("pk"))
    if len(found) < len(ids):
        return False
    for exception in found:
        exception.uses += 1
        if exception.uses == exception.max_uses:
            exception.ended_at = timezone.now()
        exception.save(update_fields=["uses", "ended_at"])
        record_event(exception, person, "used", session, uses=exception.uses)
    return True


def record_event(
    exception: RuleException, actor: Actor | None, event: str, session: str = "", **facts: object
) -> None:
    record_change(
        exception.organization_id,
        actor,
        f"exception.{event}",
        str(exception),
        team=exception.team,
        session=session or exception.session,
        after={"exception": exception.id, **facts},
    )
