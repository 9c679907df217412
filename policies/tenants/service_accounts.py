"""Service accounts: they belong to the organization, and do only what their scopes say.

An account acts through a `Member` row of its own, which `Member.objects` leaves out. Its scopes
choose the routes that it reaches, and that row's role how far it reaches in them.
"""

from collections.abc import Collection
from datetime import datetime

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from audit.changes import record_change
from audit.ingest.entries import new_id
from audit.redaction.organizations import redactor_of
from policies.tenants.access import (
    OWNERS_SCOPES,
    reloaded,
    require,
    require_keeper,
    require_unfrozen,
    teams_run_by,
)
from policies.tenants.membership import leaving
from policies.tenants.models import Member, Role, Scope, ServiceAccount, Team, Token, User
from policies.tenants.tokens import end_token, mint, require_account_admin

#: What the trail calls actors who are neither people nor accounts.
_RESERVED = {"command line", "hookgate"}


def accounts_for(member: Member) -> QuerySet[ServiceAccount]:
    """The accounts of the teams that the member runs, except those that trust rules own."""
    accounts = member.organization.service_accounts.filter(member__team__in=teams_run_by(member))
    accounts = accounts.filter(trust_rule=None).select_related("member__team", "member__user")
    return accounts.prefetch_related("member__tokens__service_team")


def require_scope(member: Member, scope: Scope | None) -> None:
    """Raise if the member is a service account without the scope. People go by their roles."""
    if not member.is_service:
        return
    if scope is None:
        raise PermissionDenied("No scope lets a service account do this.")
    if not member.account.allows(scope):
        raise PermissionDenied(f"This needs the {scope} scope.")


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
    account = new_account(name, team, scopes, org_wide, actor)
    kind = Token.Kind.HOOK if Scope.HOOKS in scopes else Token.Kind.API
    return account, mint(account.member, kind, account.name, team, expires_at, actor)[1]


def require_converter(token: Token, actor: Member | None) -> None:
    """Lists ask this for each row, so it leaves the query for a freeze to `new_account`."""
    require(actor, Role.ADMIN, token.team)


@transaction.atomic
def convert_token(
    token: Token,
    name: str = "",
    scopes: Collection[str] = (),
    org_wide: bool | None = None,
    *,
    actor: Member | None,
) -> ServiceAccount:
    """Move a service token, with its value, from its maker to a new account."""
    organization = token.member.organization
    organization.announce_change()
    actor, token = actor and reloaded(actor), get_object_or_404(Token, pk=token.pk)
    require_converter(token, actor)
    maker = token.member
    if not token.convertible:
        raise ValidationError("Only a service token that is in use can be converted.")
    if token.kind == Token.Kind.HOOK:  # it lies where agents can read it, so it gains nothing
        if set(scopes := scopes or [Scope.HOOKS]) != {Scope.HOOKS}:
            raise ValidationError({"scopes": "A hook token can have only the hooks scope."})
    elif Scope.HOOKS in scopes:
        raise ValidationError({"scopes": "An API token cannot have the hooks scope."})
    if organization.freezes.filter(person=maker.user, lifted_at=None).exists():
        raise ValidationError(f"The token would escape a freeze on {maker} or on their session.")
    if org_wide is None and not (maker.holds(Role.ADMIN) or OWNERS_SCOPES.intersection(scopes)):
        org_wide = False
    account = new_account(name or token.name, token.team, scopes, org_wide, actor)
    was, token.member, token.name, token.shown_to = (
        str(token),
        account.member,
        account.name,
        maker.user,
    )
    token.save(update_fields=["member", "name", "shown_to"])
    before, after = {"owner": maker.email}, {"owner": account.name}
    record_change(
        organization.id, actor, "token.converted", was, team=token.team, before=before, after=after
    )
    return account


@transaction.atomic
def remove_account(account: ServiceAccount, *, actor: Member | None) -> None:
    """Remove the account with its tokens and held calls. Its records stay."""
    organization = account.organization
    organization.announce_change()
    actor = actor and reloaded(actor)
    account = get_object_or_404(organization.service_accounts, pk=account.pk)
    require_account_admin(account, actor)
    member, before = account.member, {"scopes": account.scopes, "org_wide": account.org_wide}
    leaving.send(Member, member=member, actor=actor)
    for token in member.tokens.filter(revoked_at=None):
        end_token(token, actor)
    event = "service-account.removed"
    record_change(organization.id, actor, event, account.name, team=account.team, before=before)
    member.delete()


def new_account(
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
    user = User(id=(id := new_id()), email=f"{name}{User.SERVICE_MARK}{id.hex}")
    user.set_unusable_password()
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
    user.save()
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
