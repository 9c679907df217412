"""People's machines: enrolling one with a key, and listing them."""

from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from approvals.connect import bundle
from approvals.fleet.models import Machine
from audit.changes import record_change
from audit.redaction.organizations import redactor_of
from policies.tenants.access import reloaded, require_unfrozen
from policies.tenants.models import Member, Role, Scope, Token
from policies.tenants.service_accounts import require_scope
from policies.tenants.tokens import end_token, live_tokens, mint

NAME_LENGTH = 80


def require_key(actor: Member) -> None:
    """No person has another's token, whatever their role."""
    if not actor.is_service:
        raise PermissionDenied("Only a service account with the enrol scope enrols machines.")
    require_scope(actor, Scope.ENROL)


@transaction.atomic
def enrol_machine(email: str, name: str, *, actor: Member) -> tuple[Machine, str]:
    """The machine and its hook token's secret. Its earlier token, if it had one, is revoked."""
    organization = actor.organization
    organization.announce_change()
    actor = reloaded(actor)
    require_key(actor)
    require_unfrozen(actor)
    member = organization.members.filter(user__email=email.lower(), user__is_active=True).first()
    if member is None:
        raise ValidationError({"email": f"{organization} has no active person with this address."})
    name = redactor_of(organization.id).derived(name)[:NAME_LENGTH]
    theirs = member.tokens.filter(revoked_at=None, machine__way=Machine.Way.ENROLLED)
    earlier = [one for one in theirs if one.name.casefold() == name.casefold()]
    for token in earlier:
        end_token(token, actor)
    token, secret = mint(member, Token.Kind.HOOK, name, None, None, actor)
    machine = Machine.objects.create(
        token=token, name=token.name, way=Machine.Way.ENROLLED, enrolled_by=actor.email
    )
    after = {"owner": member.email, "again": bool(earlier)}
    record_change(organization.id, actor, "machine.enrolled", name, team=member.team, after=after)
    return machine, secret


def note_script(token: Token, name: str, version: str) -> None:
    """Remember which script connects with this token. A service's token names no one machine."""
    if token.service_team_id:
        return
    name = redactor_of(token.member.organization_id).derived(name)[:NAME_LENGTH]
    first = {"name": name or token.name, "way": Machine.Way.GIVEN, "script_version": version}
    Machine.objects.update_or_create({"script_version": version}, first, token=token)


def machines_for(
    viewer: Member, team: str = "", q: str = "", outdated: bool = False
) -> QuerySet[Any]:
    """The machines with a working token, of the people whose records the viewer may read."""
    tokens = live_tokens(Token.Kind.HOOK).filter(member__organization=viewer.organization)
    if not viewer.holds(Role.AUDITOR):
        tokens = tokens.filter(Q(member=viewer) | Q(member__team__in=viewer.teams_as(Role.AUDITOR)))
    if team:
        tokens = tokens.filter(member__team__slug=team)
    found = Machine.objects.filter(token__in=tokens)
    if q:
        found = found.filter(Q(name__icontains=q) | Q(token__member__user__email__icontains=q))
    if outdated:
        found = found.exclude(script_version=bundle.version())
    return found.select_related("token__member__user", "token__member__team")
