"""The teams and roles that groups give, whether sign-in or the directory puts people in them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet

from audit.changes import record_change
from policies.tenants.access import reloaded, require
from policies.tenants.groups import group_name, take_directory_groups
from policies.tenants.membership import record_standing, set_team_role, standing_of
from policies.tenants.models import GroupMapping, Member, Organization, Role, Team

MAX_GROUPS = 200


def mappings_of(organization: Organization) -> list[GroupMapping]:
    """In the order in which they choose a team: the directory's own, then the provider's."""
    return list(_rows(organization).order_by(F("provider").asc(nulls_first=True), "id"))


def directory_mappings(organization: Organization) -> QuerySet[GroupMapping]:
    return _rows(organization).filter(provider=None)


def set_directory_mappings(rows: Sequence[tuple[str, Team, Role]], *, actor: Member) -> None:
    """Replace the list. Everyone whom that concerns gets their new team and roles at once."""
    with remapping(actor):
        require(actor := reloaded(actor), Role.OWNER)
        stored = directory_mappings(actor.organization)
        before = list(map(str, stored.all()))
        stored.delete()
        for group, team, role in rows:
            require(actor, Role.OWNER, team)
            if role == Role.OWNER:
                raise ValidationError("No group can make an owner.")
            GroupMapping.objects.create(group=group_name(group), team=team, role=role)
        _record(before, list(map(str, stored.all())), actor)


def rename_in_mappings(key: str, name: str, actor: Member) -> None:
    """A group that the directory renames goes on giving what it gave."""
    rows = [one for one in mappings_of(actor.organization) if one.group.lower() == key]
    before = list(map(str, rows))
    for one in rows:
        one.group = name
        one.save(update_fields=["group"])
    _record(before, list(map(str, rows)), actor)


def matching(
    member: Member, mappings: list[GroupMapping], claimed: Collection[object] | None = None
) -> list[GroupMapping]:
    """The mappings that name a group of the member's. `claimed` replaces the last claims."""
    places = list(member.places.values_list("group__key", "by_provider", "by_directory"))
    listed = {key for key, _, by_directory in places if by_directory}
    known = {key for key, by_provider, _ in places if by_provider}

    def is_claimed(group: str) -> bool:
        return group.lower() in known if claimed is None else group in claimed

    return [
        one
        for one in mappings
        if one.group.lower() in listed or (one.provider_id and is_claimed(one.group))
    ]


def give_roles(member: Member, teams: Iterable[Team], matched: list[GroupMapping]) -> None:
    for team in teams:
        roles = [Role(one.role) for one in matched if one.team == team]
        set_team_role(member, team, max(roles, key=Role.values.index, default=None))


def follow_directory(member: Member) -> None:
    """Give a new member their groups in the directory, and what those map to."""
    take_directory_groups(member)
    _follow(member, [], matching(member, mappings_of(member.organization)))


@contextmanager
def following(members: Iterable[Member], actor: Member) -> Iterator[None]:
    """Around a change to the directory's groups or to mappings, which these members follow."""
    mappings = mappings_of(actor.organization)
    before = {member: (matching(member, mappings), standing_of(member)) for member in members}
    yield
    mappings = mappings_of(actor.organization)
    for member, (matched, standing) in before.items():
        take_directory_groups(member)
        _follow(member, matched, matching(member, mappings))
        record_standing(member, standing, actor)


@contextmanager
def remapping(actor: Member) -> Iterator[None]:
    """A transaction in which mappings change, under the organization's lock."""
    with transaction.atomic():
        actor.organization.lock()
        listed = actor.organization.members.filter(places__by_directory=True).distinct()
        with following(listed.select_related("user", "team"), actor):
            yield


def _follow(member: Member, before: list[GroupMapping], after: list[GroupMapping]) -> None:
    """Touch only what the mappings now say differently, so that the rest of an admin's stays."""
    was, now = (matched[0].team if matched else None for matched in (before, after))
    if now != was:
        entry = member.organization.directory_users.filter(key=member.user.email).first()
        if entry and was is None:
            entry.team = member.team
            entry.save(update_fields=["team"])
        fallback = entry.team if entry and member.team == was else None
        member.team = now or fallback or member.team
        member.save(update_fields=["team"])
    changed = set(_grants(before)) ^ set(_grants(after))
    give_roles(member, {team for team, role in changed if role != Role.DEVELOPER}, after)


def _grants(mappings: list[GroupMapping]) -> list[tuple[Team, str]]:
    return [(one.team, one.role) for one in mappings]


def _rows(organization: Organization) -> QuerySet[GroupMapping]:
    return GroupMapping.objects.filter(team__organization=organization).select_related("team")


def _record(before: list[str], after: list[str], actor: Member) -> None:
    if before != after:
        org_id, event = actor.organization_id, "group-mappings.set"
        record_change(org_id, actor, event, "groups", before=before, after=after)
