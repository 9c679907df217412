"""Changes what a member may do, and removes them.

Each change takes the organization's lock and then reads both people again, so that two requests
cannot each count on what the other is taking away.
"""

from collections.abc import Mapping, Sequence

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F
from django.dispatch import Signal
from django.shortcuts import get_object_or_404

from audit.changes import record_change
from policies.tenants.access import reloaded, require, require_unfrozen, runs_a_team
from policies.tenants.groups import groups_of, set_groups
from policies.tenants.models import TEAM_ROLES, Member, Role, Team, User
from policies.tenants.tokens import end_token

#: Sent with `member` and `actor`, in the transaction that removes the member.
leaving = Signal()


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
            set_team_role(member, where, wanted)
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


def set_team_role(member: Member, team: Team, role: Role | None) -> None:
    if role in TEAM_ROLES:
        member.team_roles.update_or_create(team=team, defaults={"role": role})
    elif role == Role.OWNER:
        raise ValidationError("An owner is one of the whole organization, not of a team.")
    else:
        member.team_roles.filter(team=team).delete()


def keep_an_owner(member: Member, new_role: Role | None) -> None:
    if member.role == Role.OWNER != new_role:
        owners = member.organization.members.filter(role=Role.OWNER, user__is_active=True)
        if not owners.exclude(pk=member.pk).exists():
            raise ValidationError(f"{member} is the only owner. Make someone else an owner first.")


def standing_of(member: Member) -> dict[str, object]:
    team_roles = dict(member.team_roles.values_list("team__slug", "role"))
    standing = {"team": member.team.slug, "role": member.role, "team_roles": team_roles}
    return {**standing, **({"groups": groups} if (groups := groups_of(member)) else {})}


def record_standing(
    member: Member, before: dict[str, object], actor: Member | None, by: str = "command line"
) -> None:
    """Record any change of standing, and revoke what they gave out under a lost role."""
    if (after := standing_of(member)) == before:
        return
    member.organization.announce_change()
    org_id, team = member.organization_id, member.team
    record_change(
        org_id, actor, "member.updated", member.email, team=team, before=before, after=after, by=by
    )
    now = reloaded(member)
    for token in now.tokens.filter(revoked_at=None).exclude(service_team=None):
        if not now.holds(Role.ADMIN, token.team):
            end_token(token, actor, by)
    for sent in now.invitations.select_related("team"):
        if not now.holds(*scope_of_grant(Role(sent.role), sent.team, sent.org_wide)):
            record_change(org_id, actor, "invitation.withdrawn", sent.email, team=sent.team, by=by)
            sent.delete()


def _locked(member: Member, actor: Member) -> tuple[Member, Member]:
    actor.organization.announce_change()
    actor = reloaded(actor)
    return get_object_or_404(actor.organization.members, pk=member.pk), actor
