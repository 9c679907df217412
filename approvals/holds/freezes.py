"""Stops every tool call of a session, a person, a team or the organization."""

import logging

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.holds.access import approvals_for
from approvals.holds.common import AlreadyDecided, clean_text
from approvals.holds.models import Approval, Freeze
from approvals.holds.notifications.announcements import announce_freeze
from audit.changes import record_change
from audit.models import Finding, Record
from policies.tenants import quotas
from policies.tenants.access import decisions_for, require, require_unfrozen, team_of
from policies.tenants.models import Member, Organization, Role

log = logging.getLogger(__name__)

Scope = Freeze.Scope


@transaction.atomic
def freeze(scope: str, target: str, reason: str, *, actor: Member) -> Freeze:
    """`target` is the agent's session id, an email or a team; the organization needs none."""
    if not actor.teams_as(Role.REVIEWER):
        require(actor, Role.REVIEWER)
    organization = actor.organization
    frozen = Freeze(
        organization=organization, scope=scope, reason=clean_text(reason, actor), author=actor.user
    )
    if not frozen.reason:
        raise ValidationError({"reason": "Say why. The agents are told."})
    _set_target(frozen, target.strip(), actor)
    _require(frozen, actor)
    _set(frozen, actor)
    return frozen


def freeze_for(finding: Finding, organization: Organization) -> None:
    """Freeze a finding's session, unless its team is in dry run."""
    if not (finding.session and finding.person_id and finding.team_id):
        return
    team = organization.teams.filter(id=finding.team_id, dry_run=False).first()
    members = Member.with_services.filter(organization=organization)
    if not (team and members.filter(user=finding.person_id).exists()):
        return
    frozen = Freeze(
        organization=organization,
        scope=Scope.SESSION,
        team=team,
        person_id=finding.person_id,
        session=finding.session,
        reason=f"This session has a critical finding ({finding.rule}).",
    )
    try:
        _set(frozen, None)
    except AlreadyDecided:
        pass
    except ValidationError as error:
        log.warning("The session of finding %s is not frozen. %s", finding.id, error.messages[0])


def _set(frozen: Freeze, actor: Member | None) -> None:
    organization = frozen.organization
    organization.announce_change()
    same = {name: getattr(frozen, name) for name in ("scope", "team", "person", "session")}
    if organization.freezes.filter(**same, lifted_at=None).exists():
        raise AlreadyDecided(f"There is a freeze on {frozen} already.")
    if frozen.person_id:  # a team or the organization can always be stopped
        narrow = organization.freezes.filter(lifted_at=None).exclude(person=None)
        quotas.FREEZES.check(organization, narrow)
    frozen.save()
    _record(frozen, actor, "set")


def _set_target(frozen: Freeze, target: str, actor: Member) -> None:
    organization = actor.organization
    if frozen.scope == Scope.ORGANIZATION:
        if target not in ("", organization.slug):
            raise ValidationError({"target": "Leave this empty to freeze the organization."})
        return
    if frozen.scope == Scope.TEAM:
        frozen.team = organization.teams.filter(slug=target.lower()).first()
    elif frozen.scope == Scope.PERSON:
        named = Q(user__email=target.lower()) | Q(account__key=target.lower())
        if member := Member.with_services.filter(named, organization=organization).first():
            frozen.person, frozen.team = member.user, member.team
    elif target and (start := _start_of(target, actor)):
        frozen.person_id, frozen.session = start.person_id, target
        frozen.team = team_of(start.team_id, actor)
    if frozen.team is None:
        raise ValidationError({"target": f"There is no such {frozen.scope}."})


def _start_of(session: str, actor: Member) -> Record | Approval | None:
    """The first call with this session id, recorded or held. A later one cannot divert a freeze."""
    record = decisions_for(actor).filter(session=session).order_by("id").first()
    return record or approvals_for(actor).filter(session=session).order_by("id").first()


def _require(frozen: Freeze, actor: Member) -> None:
    one_person = frozen.scope in (Scope.SESSION, Scope.PERSON)
    require(actor, Role.REVIEWER if one_person else Role.ADMIN, frozen.team)


def require_lifter(frozen: Freeze, actor: Member) -> None:
    _require(frozen, actor)
    if frozen.person_id == actor.user_id != frozen.author_id and not actor.holds(Role.OWNER):
        raise PermissionDenied("Someone else has to lift a freeze on you.")
    if not frozen.person_id == actor.user_id == frozen.author_id:
        require_unfrozen(actor, unless=Role.OWNER)


@transaction.atomic
def lift(frozen: Freeze, *, actor: Member) -> None:
    require_lifter(frozen, actor)
    frozen.organization.announce_change()
    if not Freeze.objects.filter(pk=frozen.pk, lifted_at=None).update(lifted_at=timezone.now()):
        raise AlreadyDecided("This freeze has been lifted already.")
    frozen.refresh_from_db(fields=["lifted_at"])
    _record(frozen, actor, "lifted")


def _record(frozen: Freeze, actor: Member | None, event: str) -> None:
    record_change(
        frozen.organization_id,
        actor,
        f"freeze.{event}",
        str(frozen),
        team=frozen.team,
        session=frozen.session,
        after={"freeze": frozen.id, "scope": frozen.scope, "reason": frozen.reason},
        by=frozen.set_by,
    )
    announce_freeze(frozen, event, actor.email if actor else frozen.set_by)
