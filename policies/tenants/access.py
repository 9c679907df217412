"""What a member can reach. Fetched through here, a foreign object looks like a missing one."""

from collections.abc import Collection
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from audit.models import Finding, Record
from policies.tenants.models import Invitation, Member, Role, Scope, Team, Token

#: These reach every person, owners too.
OWNERS_SCOPES = frozenset({Scope.SCIM, Scope.ENROL})


def member_of(user_id: UUID, org: str) -> Member:
    members = Member.objects.select_related("organization", "user", "team")
    return get_object_or_404(members, user_id=user_id, organization__slug=org)


def require(actor: Member | None, role: Role, team: Team | None = None) -> None:
    """Raise unless the actor holds the role. No actor means the operator, who may do anything."""
    if actor and not actor.holds(role, team):
        where = f"the team {team}" if team else "the whole organization"
        raise PermissionDenied(f"This needs the {role} role in {where}.")


def require_keeper(
    actor: Member | None, team: Team, scopes: Collection[str], org_wide: bool
) -> None:
    """Raise unless the actor can do all that such a service account can."""
    require(actor, Role.ADMIN, None if org_wide else team)
    if OWNERS_SCOPES.intersection(scopes):
        require(actor, Role.OWNER)


def is_frozen(member: Member, unless: Role | None = None) -> bool:
    own = member.organization.freezes.filter(scope="person", person=member.user, lifted_at=None)
    return not (unless and member.holds(unless)) and own.exists()


def require_unfrozen(actor: Member | None, unless: Role | None = None) -> None:
    """Someone is frozen when their agent or account is in doubt, so they let nothing through."""
    if actor and is_frozen(actor, unless):
        raise PermissionDenied("There is a freeze on you. Until it is lifted, you cannot do this.")


def acts_through(member: Member, user_id: UUID, since: datetime) -> bool:
    """Whether they were shown a token of this service account's that has worked since then."""
    shown = Token.objects.filter(member__user_id=user_id, shown_to_id=member.user_id)
    return shown.exclude(revoked_at__lt=since).exclude(expires_at__lt=since).exists()


def groups_named(approvers: Collection[str]) -> set[str]:
    return {name.removeprefix("group:") for name in approvers if name.startswith("group:")}


def is_approver(member: Member, approvers: Collection[str], team: Team) -> bool:
    """Whether a rule with these `approvers` takes the member's word on a call of the team's.

    An address or a role narrows the team's reviewers. A group's members need no role.
    """
    reviews, groups = member.holds(Role.REVIEWER, team), groups_named(approvers)
    if groups and team.organization_id == member.organization_id and groups & member.group_keys:
        return reviews or not member.holds(Role.AUDITOR, team)  # its auditors decide nothing
    if not reviews:
        return False
    roles = [Role(name[5:]) for name in approvers if name.startswith("role:")]
    named = member.email in approvers or any(member.holds(role, team) for role in roles)
    return named or not approvers


def reloaded(actor: Member) -> Member:
    """Reload the actor. Under the organization's lock, their roles then cannot change."""
    members = Member.with_services.select_related("organization", "user", "team")
    if found := members.filter(pk=actor.pk).first():
        return found
    raise PermissionDenied(f"You are no longer a member of {actor.organization}.")


def teams_for(member: Member) -> QuerySet[Team]:
    return member.organization.teams.all()


def team_of(team_id: UUID | None, member: Member) -> Team | None:
    """The team that a record names, if the member's organization still has it."""
    return member.organization.teams.filter(pk=team_id).first() if team_id else None


def teams_run_by(member: Member) -> QuerySet[Team]:
    teams = teams_for(member)
    return teams if member.holds(Role.ADMIN) else teams.filter(id__in=member.teams_as(Role.ADMIN))


def runs_a_team(member: Member) -> bool:
    """Whether they are an admin of the organization or of any team. Only admins see drafts."""
    return member.holds(Role.ADMIN) or bool(member.teams_as(Role.ADMIN))


def people_for(member: Member) -> QuerySet[Member]:
    """The members that this one can see: everyone if they run a team, and else only themselves."""
    people = member.organization.members.select_related("user", "team")
    people = people.prefetch_related("team_roles__team", "groups")
    return people if runs_a_team(member) else people.filter(pk=member.pk)


def invitations_for(member: Member) -> QuerySet[Invitation]:
    invitations = member.organization.invitations.filter(team__in=teams_run_by(member))
    return invitations.select_related("team", "inviter__user")


def tokens_for(member: Member) -> QuerySet[Token]:
    """The member's own tokens, and those of the teams that they run."""
    teams = teams_run_by(member)
    return Token.objects.filter(
        Q(member=member) | Q(service_team__in=teams) | Q(service_team=None, member__team__in=teams),
        member__organization=member.organization,
    ).select_related("member__user", "member__team", "member__account", "service_team")


def scopes_of(member: Member) -> list[Q]:
    """Filters that together cover what the member may read. Each follows one index."""
    if member.holds(Role.AUDITOR):
        return [Q()]
    return [Q(person_id=member.user_id), *(Q(team_id=id) for id in member.teams_as(Role.AUDITOR))]


def _readable(member: Member) -> Q:
    return Q(org_id=member.organization_id) & reduce(or_, scopes_of(member))


def records_for(member: Member) -> QuerySet[Record]:
    """The hook events and changes that the member may read."""
    return Record.objects.filter(_readable(member)).select_related("payload")


def decisions_for(member: Member) -> QuerySet[Record]:
    return records_for(member).filter(kind=Record.Kind.HOOK)


def findings_for(member: Member) -> QuerySet[Finding]:
    return Finding.objects.filter(_readable(member))
