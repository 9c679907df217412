"""The groups that members are in, which rules read as `person.groups`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from policies.tenants.models import DirectoryPlace, Group, GroupMember, Member, Organization

MAX_GROUPS, NAME_LENGTH = 1000, 200
NAME_RULE = f"A group's name is one line of up to {NAME_LENGTH} characters."


def groups_of(member: Member) -> list[str]:
    return list(member.groups.values_list("name", flat=True))


def groups_by_member(org_id: UUID) -> dict[UUID, tuple[str, ...]]:
    found = defaultdict(list)
    rows = GroupMember.objects.filter(group__organization_id=org_id).order_by("group__key")
    for member_id, name in rows.values_list("member_id", "group__name"):
        found[member_id].append(name)
    return {member_id: tuple(names) for member_id, names in found.items()}


def groups_by_person(org_id: UUID) -> dict[UUID | None, tuple[str, ...]]:
    """By the id that records know a person by."""
    groups = groups_by_member(org_id)
    people = Member.objects.filter(organization_id=org_id).values_list("id", "user_id")
    return {user_id: groups[id] for id, user_id in people if id in groups}


def groups_among(members: QuerySet[Member], email: str) -> tuple[str, ...]:
    """The groups of whichever of these members has the address."""
    member = members.filter(user__email__iexact=email).first() if email else None
    return tuple(groups_of(member)) if member else ()


def set_groups(member: Member, names: Iterable[str]) -> None:
    """An admin's whole list. Call it under the organization's lock."""
    wanted = _by_key(names)
    if not all(map(_is_name, wanted.values())):
        raise ValidationError({"groups": NAME_RULE})
    kept = member.places.filter(by_directory=True).exclude(group__key__in=wanted)
    if place := kept.first():
        raise ValidationError(
            {"groups": f"{place.group} comes from the directory. Change it there."}
        )
    if len(wanted) > MAX_GROUPS:
        raise ValidationError({"groups": f"A person may be in {MAX_GROUPS:,} groups at most."})
    _replace(member, wanted, by_provider=False)


def take_claimed_groups(member: Member, claimed: Iterable[object]) -> None:
    """The provider's word replaces its last one, and leaves the groups that admins gave."""
    names = [str(name) for name in claimed if type(name) in (str, int)]
    wanted = _by_key(name for name in names if _is_name(name.strip()))
    if len(wanted) > MAX_GROUPS:
        # Leaving some out could leave out the very one that a rule restricts.
        raise ValidationError(f"The provider names more than {MAX_GROUPS:,} groups of yours.")
    _replace(member, wanted, by_provider=True)


def take_directory_groups(organization: Organization, members: Collection[Member]) -> None:
    """Put each member in the groups that the directory lists them in, and in no other of its."""
    ids = {member.user.email: member.id for member in members}
    listed = DirectoryPlace.objects.filter(person__organization=organization, person__key__in=ids)
    rows = listed.values_list("person__key", "group__key", "group__name")
    wanted = {(ids[email], key): name for email, key, name in rows}
    places = GroupMember.objects.filter(member__in=members, by_directory=True)
    held = {row[:2]: row[2] for row in places.values_list("member_id", "group__key", "id")}
    if left := held.keys() - wanted.keys():
        GroupMember.objects.filter(id__in=[held[one] for one in left]).delete()
        organization.groups.filter(key__in={key for _, key in left}, members=None).delete()
    if joined := wanted.keys() - held.keys():
        counts = Counter(id for id, _ in wanted)
        if any(counts[id] > MAX_GROUPS for id, _ in joined):
            raise ValidationError(f"A person may be in {MAX_GROUPS:,} groups at most.")
        groups = _stored(organization, {key: wanted[id, key] for id, key in joined})
        GroupMember.objects.bulk_create(
            (
                GroupMember(group_id=groups[key], member_id=id, by_directory=True)
                for id, key in joined
            ),
            update_conflicts=True,
            update_fields=["by_directory"],
            unique_fields=["group", "member"],
        )


def group_name(name: str) -> str:
    """The name as it is stored."""
    names = list(_by_key([name]).values())
    if not (names and _is_name(names[0])):
        raise ValidationError(NAME_RULE)
    return names[0]


def _is_name(name: str) -> bool:
    return len(name) <= NAME_LENGTH and name.isprintable()


def _by_key(names: Iterable[str]) -> dict[str, str]:
    tidied = [name.replace("\ufeff", "").strip() for name in names]
    return {name.lower(): name for name in reversed(tidied) if name}


def _replace(member: Member, wanted: dict[str, str], by_provider: bool) -> None:
    held = {one.group.key: one for one in member.places.select_related("group")}
    left = [
        one.group_id
        for key, one in held.items()
        if key not in wanted and not one.by_directory and (one.by_provider or not by_provider)
    ]
    _leave(member, left)
    _join(member, {key: name for key, name in wanted.items() if key not in held}, by_provider)


def _leave(member: Member, ids: list[UUID]) -> None:
    if ids:
        member.places.filter(group_id__in=ids).delete()
        member.organization.groups.filter(id__in=ids, members=None).delete()


def _join(member: Member, names: dict[str, str], by_provider: bool) -> None:
    places = (
        GroupMember(group_id=id, member=member, by_provider=by_provider)
        for id in _stored(member.organization, names).values()
    )
    GroupMember.objects.bulk_create(places, ignore_conflicts=True)


def _stored(organization: Organization, names: dict[str, str]) -> dict[str, UUID]:
    """The groups' ids by key. Those that are missing are made."""
    groups = (Group(organization=organization, key=key, name=name) for key, name in names.items())
    Group.objects.bulk_create(groups, ignore_conflicts=True)
    return dict(organization.groups.filter(key__in=names).values_list("key", "id"))
