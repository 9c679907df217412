"""The teams and roles that groups give, whether sign-in or the directory puts people in them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet

from audit.changes import record_change
from policies.tenants.access import reloaded, require
from policies.tenants.groups import group_name, take_directory_groups
from policies.tenants.membership import record_standings, set_team_role, standings_of
from policies.tenants.models import GroupMapping, GroupMember, Member, Organization, Role, Team

MAX_GROUPS = 200
Matched = Mapping[Member, list[GroupMapping]]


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
    return _matched([member], mappings, claimed)[member]


def give_roles(member: Member, teams: Iterable[Team], matched: list[GroupMapping]) -> None:
    for team in teams:
        set_team_role([member], team, _role_in(team, matched))


def follow_directory(member: Member) -> None:
    """Give a new member their groups in the directory, and what those map to."""
    _follow(member.organization, {member: []})


@contextmanager
def following(members: Iterable[Member], actor: Member) -> Iterator[None]:
    """Around a change to the directory's groups or to mappings, which these members follow.

    It holds the organization's lock, for which a deactivation waits, so it works on all at once.
    """
    organization = actor.organization
    before = standings_of(list(members))
    matched = _matched(list(before), mappings_of(organization))
    yield
    _follow(organization, matched)
    record_standings(organization, before, actor)


@contextmanager
def remapping(actor: Member) -> Iterator[None]:
    """A transaction in which mappings change, under the organization's lock."""
    with transaction.atomic():
        actor.organization.lock()
        listed = actor.organization.members.filter(places__by_directory=True).distinct()
        with following(listed.select_related("user", "team"), actor):
            yield


def _matched(
    members: list[Member], mappings: list[GroupMapping], claimed: Collection[object] | None = None
) -> Matched:
    places = GroupMember.objects.filter(
        member__in=members, group__key__in={one.group.lower() for one in mappings}
    )
    listed = set(places.filter(by_directory=True).values_list("member_id", "group__key"))
    known = set(places.filter(by_provider=True).values_list("member_id", "group__key"))

    def names(row: GroupMapping, id: UUID) -> bool:
        place = id, row.group.lower()
        is_claimed = place in known if claimed is None else row.group in claimed
        return place in listed or (is_claimed and row.provider_id is not None)

    return {member: [one for one in mappings if names(one, member.id)] for member in members}


def _follow(organization: Organization, before: Matched) -> None:
    """Touch only what the mappings now say differently, so that the rest of an admin's stays."""
    take_directory_groups(organization, members := list(before))
    after = _matched(members, mappings_of(organization))
    _move(organization, before, after)
    gaining = defaultdict(list)
    for member in members:
        changed = set(_grants(before[member])) ^ set(_grants(after[member]))
        for team in {team for team, role in changed if role != Role.DEVELOPER}:
            gaining[team, _role_in(team, after[member])].append(member)
    for (team, role), together in gaining.items():
        set_team_role(together, team, role)


def _move(organization: Organization, before: Matched, after: Matched) -> None:
    """The first row sets a member's team. With none left, they return to the one that they had."""
    entries = organization.directory_users.filter(key__in=[one.user.email for one in before])
    homes = dict(entries.exclude(team=None).values_list("key", "team_id"))
    teams = organization.teams.in_bulk(set(homes.values()))
    leaving, arriving = defaultdict(list), defaultdict(list)
    for member in before:
        was, now = (rows[0].team if rows else None for rows in (before[member], after[member]))
        if now == was:
            continue
        if was is None:
            leaving[member.team_id].append(member.user.email)
        home = teams.get(homes.get(member.user.email)) if member.team == was else None
        member.team = now or home or member.team
        arriving[member.team_id].append(member.id)
    for team_id, keys in leaving.items():
        organization.directory_users.filter(key__in=keys).update(team_id=team_id)
    for team_id, ids in arriving.items():
        organization.members.filter(id__in=ids).update(team_id=team_id)


def _role_in(team: Team, matched: list[GroupMapping]) -> Role | None:
    roles = [Role(one.role) for one in matched if one.team == team]
    return max(roles, key=Role.values.index, default=None)


def _grants(mappings: list[GroupMapping]) -> list[tuple[Team, str]]:
    return [(one.team, one.role) for one in mappings]


def _rows(organization: Organization) -> QuerySet[GroupMapping]:
    return GroupMapping.objects.filter(team__organization=organization).select_related("team")


def _record(before: list[str], after: list[str], actor: Member) -> None:
    if before != after:
        org_id, event = actor.organization_id, "group-mappings.set"
        record_change(org_id, actor, event, "groups", before=before, after=after)
