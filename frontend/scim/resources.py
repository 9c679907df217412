"""Users and groups: from rows to SCIM's attributes, and back."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Q

from policies.tenants.directory import groups, people
from policies.tenants.models import DirectoryGroup, DirectoryPlace, DirectoryUser, Member

Attributes = dict[str, Any]
Wanted = dict[str, str]
USER_SIZE, ID_LENGTH = 32_000, 500


@dataclass
class Users:
    actor: Member

    def rows(self, wanted: Wanted) -> list[DirectoryUser]:
        """Every member is a user, so that a directory finds those who were here before it."""
        organization = self.actor.organization
        listed = organization.directory_users.filter(_narrowed(wanted, "username"))
        others = people.unlisted_members(organization)
        if "id" in wanted:
            others = others.filter(Q(id=_id(wanted["id"])))
        if "username" in wanted:
            others = others.filter(user__email=people.key_of(wanted["username"]))
        if "externalid" in wanted:
            others = others.none()
        return sorted([*listed, *map(people.entry_for, others)], key=lambda one: one.id)

    def described(self, rows: list[DirectoryUser]) -> list[Attributes]:
        members = self.actor.organization.members.filter(user__email__in=[one.key for one in rows])
        active = set(members.values_list("user__email", flat=True))
        places = DirectoryPlace.objects.filter(person_id__in=[one.id for one in rows])
        groups_of = defaultdict(list)
        for person, id, name in places.order_by("id").values_list("person", "group", "group__name"):
            groups_of[person].append({"value": str(id), "display": name, "$ref": f"Groups/{id}"})
        found = []
        for row in rows:
            said = row.attributes | _common(row, "User") | {"groups": groups_of.get(row.id)}
            if "active" in said and "@" in row.key:  # an admin can have removed or invited them
                said["active"] = row.key in active
            found.append(said)
        return found

    def save(self, row: DirectoryUser | None, said: Attributes) -> DirectoryUser:
        if len(json.dumps(said)) > USER_SIZE:
            raise ValidationError(f"A user's attributes take {USER_SIZE:,} characters at most.")
        _check(said, "userName")
        if row is None:
            return people.add_person(said, actor=self.actor)
        people.update_person(row, said, actor=self.actor)
        return row

    def delete(self, row: DirectoryUser) -> None:
        people.delete_person(row, actor=self.actor)


@dataclass
class Groups:
    actor: Member

    def rows(self, wanted: Wanted) -> list[DirectoryGroup]:
        found = self.actor.organization.directory_groups.filter(_narrowed(wanted, "displayname"))
        return list(found.order_by("id"))

    def described(self, rows: list[DirectoryGroup]) -> list[Attributes]:
        places = DirectoryPlace.objects.filter(group__in=rows).order_by("person_id")
        members = defaultdict(list)
        for group, person, more in places.values_list("group", "person", "attributes"):
            members[group].append(more | {"value": str(person)})
        return [
            _common(row, "Group")
            | {"displayName": row.name, "externalId": row.external_id or None}
            | {"members": members[row.id]}
            for row in rows
        ]

    def save(self, row: DirectoryGroup | None, said: Attributes) -> DirectoryGroup:
        _check(said, "displayName")
        listed: dict[UUID, Attributes] = {}
        for member in said.get("members", ()):
            if (id := _id(value := member.pop("value", ""))) is None:
                raise ValidationError(f"There is no user {value[:ID_LENGTH]!r}.")
            if any(len(text) > ID_LENGTH for text in member.values()):
                raise ValidationError(f"A member's attributes have {ID_LENGTH} characters at most.")
            listed[id] = member
        row = row or DirectoryGroup(organization=self.actor.organization)
        name, external_id = said["displayName"], said.get("externalId", "")
        groups.save_group(row, name, external_id, listed, actor=self.actor)
        return row

    def delete(self, row: DirectoryGroup) -> None:
        groups.delete_group(row, actor=self.actor)


def _check(said: Attributes, required: str) -> None:
    if required not in said:
        raise ValidationError(f"{required} is required.")
    if len(said.get("externalId", "")) > ID_LENGTH:
        raise ValidationError(f"An externalId has {ID_LENGTH} characters at most.")


def _common(row: DirectoryUser | DirectoryGroup, kind: str) -> Attributes:
    meta = {"resourceType": kind, "created": row.created_at, "lastModified": row.modified_at}
    return {"id": str(row.id), "meta": meta}


def _narrowed(wanted: Wanted, name: str) -> Q:
    found = Q(id=_id(wanted["id"])) if "id" in wanted else Q()
    if name in wanted:
        found &= Q(key=people.key_of(wanted[name]))
    if "externalid" in wanted:
        found &= Q(external_id=wanted["externalid"])
    return found


def _id(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
