"""What the directory has sent, for owners."""

from dataclasses import dataclass

from django.db.models import Count

from policies.tenants.access import require
from policies.tenants.directory.people import scim_url, unlisted_members
from policies.tenants.mappings import mappings_of
from policies.tenants.models import GroupMapping, Member, Role


@dataclass
class GroupSummary:
    name: str
    people: int
    gives: list[GroupMapping]


@dataclass
class Summary:
    url: str
    active: int
    inactive: int
    #: Users whose `userName` is no address. They stand for no member.
    without_address: int
    #: Members whom the directory has not written to.
    unlisted: int
    groups: list[GroupSummary]
    #: The directory's own, without the provider's.
    mappings: list[GroupMapping]


def summary_for(member: Member) -> Summary:
    require(member, Role.OWNER)
    organization = member.organization
    users, mappings = organization.directory_users, mappings_of(organization)
    addressed = users.filter(key__contains="@").count()
    active = users.filter(key__in=organization.members.values("user__email")).count()
    groups = organization.directory_groups.annotate(size=Count("places")).order_by("key")
    return Summary(
        url=scim_url(organization),
        active=active,
        inactive=addressed - active,
        without_address=users.count() - addressed,
        unlisted=unlisted_members(organization).count(),
        groups=[
            GroupSummary(one.name, one.size, [m for m in mappings if m.group.lower() == one.key])
            for one in groups
        ],
        mappings=[one for one in mappings if one.provider_id is None],
    )
