"""Makes organizations, teams and members."""

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.changes import record_change
from policies.tenants.models import Member, Organization, Role, Team, TeamRole, User


@transaction.atomic
def enrol(
    org: str, team: str, email: str, role: Role | None = None, *, org_wide: bool = False
) -> Member:
    """Create whatever is missing, for the operator, and put the person in that team.

    A new member is an owner unless `role` says otherwise; an existing one keeps their role.
    A reviewer or an admin is one of that team, besides any others, unless `org_wide`.
    """
    organization = _organization(org.strip().lower())
    organization.announce_change()
    home = _team(organization, team.strip().lower())
    user = _user(email.strip().lower())
    member, new = Member.objects.get_or_create(
        organization=organization, user=user, defaults={"team": home}
    )
    before = None if new else _standing(member)
    member.team = home
    if role or new:
        _set_role(member, role or Role.OWNER, org_wide)
    member.save()
    if (after := _standing(member)) != before:
        event = "member.added" if new else "member.updated"
        record_change(
            organization.id, None, event, user.email, team=home, before=before, after=after
        )
    return member


def _organization(slug: str) -> Organization:
    _check(Organization(slug=slug), "slug", "organization")
    organization, new = Organization.objects.get_or_create(slug=slug)
    if new:
        record_change(organization.id, None, "organization.created", slug)
    return organization


def _team(organization: Organization, slug: str) -> Team:
    _check(Team(slug=slug), "slug", "team")
    team, new = organization.teams.get_or_create(slug=slug)
    if new:
        record_change(organization.id, None, "team.created", slug, team=team, after=team.settings)
    return team


def _user(email: str) -> User:
    user = User(email=email)
    _check(user, "email", "email")
    user.set_unusable_password()
    return User.objects.get_or_create(email=email, defaults={"password": user.password})[0]


def _check(instance: Organization | Team | User, field: str, label: str) -> None:
    try:
        instance.clean_fields(exclude=[f.name for f in instance._meta.fields if f.name != field])
    except ValidationError as error:
        value = getattr(instance, field)
        raise ValidationError(f"The {label} {value!r} is not valid. {error.messages[0]}") from error


def _set_role(member: Member, role: Role, org_wide: bool) -> None:
    owners = member.organization.members.filter(role=Role.OWNER)
    if role != Role.OWNER and list(owners) == [member]:
        raise ValidationError(f"{member} is the only owner. Make someone else an owner first.")
    replaced = member.team_roles.all()
    (replaced if role == Role.DEVELOPER else replaced.filter(team=member.team)).delete()
    if role in (Role.REVIEWER, Role.ADMIN) and not org_wide:
        TeamRole.objects.create(member=member, team=member.team, role=role)
        role = Role.DEVELOPER
    member.role = role


def _standing(member: Member) -> dict[str, object]:
    team_roles = dict(member.team_roles.values_list("team__slug", "role"))
    return {"team": member.team.slug, "role": member.role, "team_roles": team_roles}
