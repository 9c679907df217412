"""Makes organizations, teams and members."""

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from audit.changes import record_change
from policies.tenants import quotas
from policies.tenants.erased import erasures_of
from policies.tenants.mappings import follow_directory
from policies.tenants.membership import keep_an_owner, record_standing, standing_of
from policies.tenants.models import TEAM_ROLES, Member, Organization, Role, Team, TeamRole, User


@transaction.atomic
def enrol(
    org: str, team: str, email: str, role: Role | None = None, *, org_wide: bool = False
) -> Member:
    """Create whatever is missing, for the operator, and put the person in that team.

    A new member is an owner unless `role` says otherwise; an existing one keeps their role.
    An auditor, a reviewer or an admin is one of that team, besides any others, unless `org_wide`.
    """
    organization = _organization(org.strip().lower())
    organization.announce_change()
    home = _team(organization, team.strip().lower())
    user = account_for(email)
    member = organization.members.filter(user=user).first()
    if member is None:
        return add_member(user, home, role or Role.OWNER, org_wide, Member.Way.OPERATOR)
    before = standing_of(member)
    member.team = home
    if role:
        keep_an_owner(member, role)
        _set_role(member, role, org_wide)
    member.save()
    record_standing(member, before, None)
    return member


def add_member(
    user: User,
    team: Team,
    role: Role,
    org_wide: bool,
    way: Member.Way,
    *,
    actor: Member | None = None,
    by: str = "command line",
) -> Member:
    """Add a member. The caller has checked the actor's role and holds the organization's lock."""
    organization = team.organization
    member = organization.members.create(user=user, team=team, joined_by=way)
    _set_role(member, role, org_wide)
    member.save()
    if organization.directory_users.filter(key=user.email).exclude(places=None).exists():
        follow_directory(member)
    organization.invitations.filter(email=user.email).delete()
    organization.removals.filter(user=user).delete()
    erasures_of(organization, user.email).update(returned_at=timezone.now())
    after = standing_of(member) | {"joined_by": way}
    record_change(organization.id, actor, "member.added", user.email, team=team, after=after, by=by)
    return member


def address(email: str) -> str:
    user = User(email=email.strip().lower())
    _check(user, "email", "email")
    return user.email


def account_for(email: str) -> User:
    """The account with this address. A missing one is created without a password."""
    defaults = {"password": make_password(None)}
    return User.objects.get_or_create(email=address(email), defaults=defaults)[0]


def _organization(slug: str) -> Organization:
    _check(Organization(slug=slug), "slug", "organization")
    organization, new = Organization.objects.get_or_create(slug=slug)
    if new:
        record_change(organization.id, None, "organization.created", slug)
    return organization


def _team(organization: Organization, slug: str) -> Team:
    _check(Team(slug=slug), "slug", "team")
    team = organization.teams.filter(slug=slug).first()
    if team is None:
        quotas.TEAMS.check(organization, organization.teams.all())
        team = organization.teams.create(slug=slug)
        record_change(organization.id, None, "team.created", slug, team=team, after=team.settings)
    return team


def _check(instance: Organization | Team | User, field: str, label: str) -> None:
    try:
        instance.clean_fields(exclude=[f.name for f in instance._meta.fields if f.name != field])
    except ValidationError as error:
        value = getattr(instance, field)
        raise ValidationError(f"The {label} {value!r} is not valid. {error.messages[0]}") from error


def _set_role(member: Member, role: Role, org_wide: bool) -> None:
    replaced = member.team_roles.all()
    (replaced if role == Role.DEVELOPER else replaced.filter(team=member.team)).delete()
    if role in TEAM_ROLES and not org_wide:
        TeamRole.objects.create(member=member, team=member.team, role=role)
        role = Role.DEVELOPER
    member.role = role
