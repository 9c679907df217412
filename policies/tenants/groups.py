"""The groups that members are in, which rules read as `person.groups`."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from policies.tenants.models import Group, GroupMember, Member

MAX_GROUPS, NAME_LENGTH = 1000, 200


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
        text = f"A group's name is one line of up to {NAME_LENGTH} characters."
        raise ValidationError({"groups": text})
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


def _is_name(name: str) -> bool:
    return len(name) <= NAME_LENGTH and name.isprintable()


def _by_key(names: Iterable[str]) -> dict[str, str]:
    tidied = [name.replace("\ufeff", "").strip() for name in names]
    return {name.lower(): name for name in reversed(tidied) if name}


def _replace(member: Member, wanted: dict[str, str], by_provider: bool) -> None:
    groups = member.organization.groups
    held = {one.group.key: one for one in member.places.select_related("group")}
    left = [
        one.group_id
        for key, one in held.items()
        if key not in wanted and (one.by_provider or not by_provider)
    ]
    member.places.filter(group_id__in=left).delete()
    groups.filter(id__in=left, members=None).delete()
    joined = wanted.keys() - held.keys()
    Group.objects.bulk_create(
        (Group(organization=member.organization, key=key, name=wanted[key]) for key in joined),
        ignore_conflicts=True,
    )
    GroupMember.objects.bulk_create(
        GroupMember(group=group, member=member, by_provider=by_provider)
        for group in groups.filter(key__in=joined)
    )
