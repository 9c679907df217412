"""Service accounts: they belong to the organization, and do only what their scopes say.

An account acts through a `Member` row of its own, which `Member.objects` leaves out. Its scopes
choose the routes that it reaches, and that row's role how far it reaches in them.
"""

from collections.abc import Collection
from datetime import datetime

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from audit.changes import record_change
from audit.ingest.entries import new_id
from audit.redaction.organizations import redactor_of
from policies.tenants.access import reloaded, require, require_unfrozen, teams_run_by
from policies.tenants.models import Member, Role, Scope, ServiceAccount, Team, Token, User
from policies.tenants.tokens import mint

#: These reach every person, owners too.
OWNERS_SCOPES = {Scope.SCIM, Scope.ENROL}
#: What the trail calls actors who are neither people nor accounts.
_RESERVED = {"command line", "hookgate"}


def accounts_for(member: Member) -> QuerySet[ServiceAccount]:
    """The accounts of the teams that the member runs."""
    accounts = member.organization.service_accounts.select_related("member__team")
    return accounts.filter(Q(member__team__in=teams_run_by(member)))


def require_scope(member: Member, scope: Scope | None) -> None:
    """Raise if the member is a service account without the scope. People go by their roles."""
    if not member.is_service:
        return
    if scope is None:
        raise PermissionDenied("No scope lets a service account do this.")
    if not member.account.allows(scope):
        raise PermissionDenied(f"This needs the {scope} scope.")


def require_keeper(
    actor: Member | None, team: Team, scopes: Collection[str], org_wide: bool
) -> None:
    """Raise unless the actor can do all that such an account can."""
    require(actor, Role.ADMIN, None if org_wide else team)
    if OWNERS_SCOPES.intersection(scopes):
        require(actor, Role.OWNER)


@transaction.atomic
def create_account(
    name: str,
    team: Team,
    scopes: Collection[str],
    *,
    org_wide: bool | None = None,
    expires_at: datetime | None = None,
    actor: Member | None,
) -> tuple[ServiceAccount, str]:
    """The new account and its token's secret. By default it reaches as far as its maker."""
    team.organization.announce_change()
    actor = actor and reloaded(actor)
    account = _new_account(name, team, scopes, org_wide, actor)
    kind = Token.Kind.HOOK if Scope.HOOKS in scopes else Token.Kind.API
    return account, mint(account.member, kind, account.name, team, expires_at, actor)[1]


def _new_account(
    name: str, team: Team, scopes: Collection[str], org_wide: bool | None, actor: Member | None
) -> ServiceAccount:
    organization = team.organization
    if not scopes or not set(scopes) <= set(Scope.values):
        raise ValidationError({"scopes": f"Choose one or more of {', '.join(Scope.values)}."})
    if org_wide is False and OWNERS_SCOPES.intersection(scopes):
        raise ValidationError({"org_wide": "The scim and enrol scopes cannot be kept to one team."})
    if set(scopes) == {Scope.HOOKS}:
        org_wide = False
    elif org_wide is None:
        org_wide = actor is None or actor.holds(Role.ADMIN)
    require_keeper(actor, team, scopes, org_wide)
    require_unfrozen(actor)
    name = redactor_of(organization.id).derived(" ".join(name.split()))
    if "@" in name or name.lower() in _RESERVED or not name.isprintable():
        raise ValidationError({"name": "Choose a name that cannot be taken for someone else's."})
    if organization.service_accounts.filter(key=name.lower()).exists():
        raise ValidationError({"name": "There is a service account with this name already."})
    # This is no address, so no sign-in, invitation or directory can name it.
    user = User(id=(id := new_id()), email=f"{name.lower()} (service account {id.hex[-12:]})")
    user.set_unusable_password()
    user.save()
    member = Member(organization=organization, user=user, team=team, joined_by=Member.Way.SERVICE)
    account = ServiceAccount(
        organization=organization,
        member=member,
        name=name,
        key=name.lower(),
        scopes=[scope for scope in Scope.values if scope in scopes],
        org_wide=org_wide,
    )
    account.clean_fields(exclude=["member", "key"])
    role = _role_for(scopes)
    member.role = role if org_wide else Role.DEVELOPER
    member.save()
    if role != member.role:
        member.team_roles.create(team=team, role=role)
    account.save()
    after = {"scopes": account.scopes, "org_wide": org_wide}
    record_change(organization.id, actor, "service-account.created", name, team=team, after=after)
    return account


def _role_for(scopes: Collection[str]) -> Role:
    if set(scopes) - {Scope.HOOKS, Scope.AUDIT_READ}:
        return Role.ADMIN
    return Role.AUDITOR if Scope.AUDIT_READ in scopes else Role.DEVELOPER
