"""Makes groups follow the directory. Call these under the organization's lock."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError

from audit.changes import record_change
from policies.tenants import quotas
from policies.tenants.directory.people import TAKEN, entry_for, unlisted_members
from policies.tenants.groups import group_name
from policies.tenants.mappings import following, rename_in_mappings
from policies.tenants.models import DirectoryGroup, DirectoryPlace, Member, Organization


def save_group(
    group: DirectoryGroup,
    name: str,
    external_id: str,
    people: Mapping[UUID, dict[str, Any]],
    *,
    actor: Member,
) -> None:
    """`people` is the whole list: each one's id, with what the directory sent beside it."""
    organization, name, is_new = group.organization, group_name(name), group._state.adding
    if organization.directory_groups.filter(key=name.lower()).exclude(pk=group.pk).exists():
        raise ValidationError(f"There is a group named {name} already.", TAKEN)
    if is_new:
        quotas.DIRECTORY_GROUPS.check(organization, organization.directory_groups.all())
    held = set() if is_new else set(group.places.values_list("person_id", flat=True))
    joined, left = people.keys() - held, held - people.keys()
    _list_all(organization, joined)
    before = None if is_new else {"name": group.name, "people": len(held)}
    event = "directory-group.added" if is_new else "directory-group.updated"
    after = {"name": name, "people": len(people)}
    record_change(organization.id, actor, event, name, before=before, after=after)
    renamed = not is_new and name != group.name
    with following(_members(organization, joined | (held if renamed else left)), actor):
        if renamed:
            rename_in_mappings(group.key, name, actor)
            organization.groups.filter(key=name.lower()).update(name=name)
        group.name, group.key, group.external_id = name, name.lower(), external_id
        group.save()
        group.places.filter(person_id__in=left).delete()
        DirectoryPlace.objects.bulk_create(
            DirectoryPlace(group=group, person_id=id, attributes=people[id]) for id in joined
        )


def delete_group(group: DirectoryGroup, *, actor: Member) -> None:
    held = list(group.places.values_list("person_id", flat=True))
    record_change(group.organization_id, actor, "directory-group.deleted", group.name)
    with following(_members(group.organization, held), actor):
        group.delete()


def _list_all(organization: Organization, ids: set[UUID]) -> None:
    """Store an entry for each member whom the directory names for the first time."""
    missing = ids - set(
        organization.directory_users.filter(id__in=ids).values_list("id", flat=True)
    )
    for member in unlisted_members(organization).filter(id__in=missing):
        entry_for(member).save()
        missing.remove(member.id)
    if missing:
        raise ValidationError(f"There is no user {min(missing)}. A group holds only users.")


def _members(organization: Organization, ids: Collection[UUID]) -> list[Member]:
    keys = organization.directory_users.filter(id__in=ids).values("key")
    return list(organization.members.filter(user__email__in=keys).select_related("user", "team"))
