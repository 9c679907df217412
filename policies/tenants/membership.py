"""Changes what a member may do, and removes them.

Each change takes the organization's lock and then reads both people again, so that two requests
cannot each count on what the other is taking away.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F
from django.dispatch import Signal
from django.shortcuts import get_object_or_404

from audit.changes import Change, record_change, record_changes
from policies.tenants.access import reloaded, require, require_unfrozen, runs_a_team
from policies.tenants.groups import set_groups
from policies.tenants.models import (
    TEAM_ROLES,
    GroupMember,
    Invitation,
    Member,
    Organization,
    Role,
    Team,
    TeamRole,
    Token,
    User,
)
from policies.tenants.tokens import end_token

#: Sent with `member` and `actor`, in the transaction that removes the member.
leaving = Signal()
#: A member's team, roles and groups, as the trail has them.
Standing = dict[str, object]


def scope_of_grant(role: Role, team: Team, org_wide: bool) -> tuple[Role, Team | None]:
    """What someone must hold, and where, to give that role or to take it away."""
    if role == Role.OWNER:
        return Role.OWNER, None
    return Role.ADMIN, None if org_wide and role != Role.DEVELOPER else team


def may_manage(member: Member, actor: Member) -> bool:
    """Whether the actor may move the member to another team."""
    return actor.holds(*scope_of_grant(Role(member.role), member.team, org_wide=True))


def may_remove(member: Member, actor: Member) -> bool:
    teams = [grant.team for grant in member.team_roles.all()]
    runs_them = all(actor.holds(Role.ADMIN, team) for team in teams)
    return actor == member or (may_manage(member, actor) and runs_them)


@transaction.atomic
def update_member(
    member: Member,
    *,
    team: Team | None = None,
    role: Role | None = None,
    team_roles: Mapping[Team, Role | None] | None = None,
    groups: Sequence[str] | None = None,
    actor: Member,
) -> Member:
    """Change what is given, and keep the rest. In `team_roles`, None takes a role away."""
    member, actor = _locked(member, actor)
    if not runs_a_team(actor):
        raise PermissionDenied("Only admins change people's teams and roles.")
    require_unfrozen(actor, unless=Role.OWNER)
    before = standing_of(member)
    held = Role(member.role)
    if team and team != member.team:
        require(actor, *scope_of_grant(held, member.team, org_wide=True))
        require(actor, Role.ADMIN, team)
        member.team = team
    if role and role != held:
        require(actor, Role.OWNER if Role.OWNER in (role, held) else Role.ADMIN)
        keep_an_owner(member, role)
        member.role = role
    present = dict(member.team_roles.values_list("team_id", "role"))
    for where, wanted in (team_roles or {}).items():
        if wanted != present.get(where.id):
            require(actor, Role.ADMIN, where)
            set_team_role([member], where, wanted)
    if groups is not None:
        # A baseline's rules go by groups, so no team's admin may change them.
        require(actor, Role.ADMIN)
        set_groups(member, groups)
    member.save()
    record_standing(member, before, actor)
    return member


@transaction.atomic
def remove_member(member: Member, *, actor: Member) -> None:
    """Remove the member with their tokens, links and invitations. Anyone may remove themselves."""
    member, actor = _locked(member, actor)
    if not may_remove(member, actor):
        raise PermissionDenied(f"Removing {member} needs the right to give every role they hold.")
    if actor != member:
        require_unfrozen(actor, unless=Role.OWNER)
    end_membership(member, actor)


def end_membership(member: Member, actor: Member) -> None:
    """The caller has checked the actor's right, and called `announce_change`."""
    keep_an_owner(member, None)
    leaving.send(Member, member=member, actor=actor)
    for token in member.tokens.filter(revoked_at=None):
        end_token(token, actor)
    organization, was = member.organization, standing_of(member)
    record_change(
        organization.id, actor, "member.removed", member.email, team=member.team, before=was
    )
    organization.removals.get_or_create(user=member.user)
    organization.former_members.create(id=member.id, user=member.user)
    # A provider can add anyone's address again and again, so that must not sign them out elsewhere.
    if not member.provider_only:
        User.objects.filter(pk=member.user_id).update(sign_in_epoch=F("sign_in_epoch") + 1)
    member.delete()


def set_team_role(members: Collection[Member], team: Team, role: Role | None) -> None:
    if role == Role.OWNER:
        raise ValidationError("An owner is one of the whole organization, not of a team.")
    TeamRole.objects.filter(member__in=members, team=team).delete()
    if role and role in TEAM_ROLES:
        TeamRole.objects.bulk_create(TeamRole(member=one, team=team, role=role) for one in members)


def keep_an_owner(member: Member, new_role: Role | None) -> None:
    if member.role == Role.OWNER != new_role:
        owners = member.organization.members.filter(role=Role.OWNER, user__is_active=True)
        if not owners.exclude(pk=member.pk).exists():
            raise ValidationError(f"{member} is the only owner. Make someone else an owner first.")


def standing_of(member: Member) -> Standing:
    return standings_of([member])[member]


def standings_of(members: Collection[Member]) -> dict[Member, Standing]:
    roles, groups = defaultdict[UUID, dict[str, str]](dict), defaultdict[UUID, list[str]](list)
    grants = TeamRole.objects.filter(member__in=members)
    for id, team, role in grants.values_list("member_id", "team__slug", "role"):
        roles[id][team] = role
    places = GroupMember.objects.filter(member__in=members).order_by("group__key")
    for id, name in places.values_list("member_id", "group__name"):
        groups[id].append(name)
    found: dict[Member, Standing] = {}
    for one in members:
        found[one] = {"team": one.team.slug, "role": one.role, "team_roles": roles[one.id]}
        if one.id in groups:
            found[one]["groups"] = groups[one.id]
    return found


def record_standing(
    member: Member, before: Standing, actor: Member | None, by: str = "command line"
) -> None:
    record_standings(member.organization, {member: before}, actor, by)


def record_standings(
    organization: Organization,
    before: Mapping[Member, Standing],
    actor: Member | None,
    by: str = "command line",
) -> None:
    """Record any change of standing, and revoke what they gave out under a lost role."""
    after = {one: now for one, now in standings_of(before).items() if now != before[one]}
    if not after:
        return
    organization.announce_change()
    org_id = organization.id
    changes = (Change(one.email, one.team, before=before[one], after=after[one]) for one in after)
    record_changes(org_id, actor, "member.updated", changes, by)
    # Their members are read again, with the roles that they have now.
    tokens = Token.objects.filter(member__in=list(after), revoked_at=None).exclude(
        service_team=None
    )
    for token in tokens.select_related("service_team").prefetch_related("member__team_roles"):
        if not token.member.holds(Role.ADMIN, token.team):
            end_token(token, actor, by)
    invitations = Invitation.objects.filter(inviter__in=list(after)).select_related("team")
    for sent in invitations.prefetch_related("inviter__team_roles"):
        if not sent.inviter.holds(*scope_of_grant(Role(sent.role), sent.team, sent.org_wide)):
            record_change(org_id, actor, "invitation.withdrawn", sent.email, team=sent.team, by=by)
            sent.delete()


def _locked(member: Member, actor: Member) -> tuple[Member, Member]:
    actor.organization.announce_change()
    actor = reloaded(actor)
    return get_object_or_404(actor.organization.members, pk=member.pk), actor
