"""Makes memberships follow the directory. Call these under the organization's lock.

An active person is a member and an inactive one is not, so no other code need ask which they are.
"""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from audit.changes import record_change
from audit.models import Record
from policies.tenants import quotas
from policies.tenants.enrolment import account_for, add_member, address
from policies.tenants.erased import erasures_of
from policies.tenants.groups import groups_of, set_groups
from policies.tenants.mappings import mappings_of, matching
from policies.tenants.membership import end_membership, record_standing, standing_of
from policies.tenants.models import (
    DirectoryUser,
    FormerMember,
    Member,
    Organization,
    Removal,
    Role,
    User,
)

NAME_LENGTH = 254
#: The code of a ValidationError about a name that something else has.
TAKEN = "taken"


def scim_url(organization: Organization) -> str:
    return f"{settings.HOOKGATE_URL}/scim/v2/{organization.slug}"


def key_of(user_name: str) -> str:
    return user_name.replace("\ufeff", "").strip().lower()


def unlisted_members(organization: Organization) -> QuerySet[Member]:
    """The members that the directory has not yet written to."""
    listed = organization.directory_users.values("key")
    return organization.members.exclude(user__email__in=listed).select_related("user")


def entry_for(member: Member) -> DirectoryUser:
    """What the directory is shown of such a member. It is stored when the directory writes."""
    return DirectoryUser(
        id=member.id,
        organization=member.organization,
        key=member.user.email,
        user=member.user,
        team_id=member.team_id,
        attributes={"userName": member.user.email, "active": True},
    )


def add_person(attributes: dict[str, Any], *, actor: Member) -> DirectoryUser:
    """Add someone in the actor's team, or take up the member who has their address."""
    organization = actor.organization
    members = unlisted_members(organization)
    member = members.filter(user__email=key_of(attributes["userName"])).first()
    entry = entry_for(member) if member else DirectoryUser(organization=organization, attributes={})
    update_person(entry, {"active": True} | attributes, actor=actor)
    return entry


def update_person(entry: DirectoryUser, attributes: dict[str, Any], *, actor: Member) -> None:
    organization, member = entry.organization, _member_of(entry)
    key, is_new = _checked_key(attributes["userName"], entry), entry._state.adding
    active = attributes.get("active", member is not None)
    if not member and erasures_of(organization, key).exists():
        raise ValidationError("This person was erased. Only an invitation lets them in again.")
    if is_new:
        quotas.DIRECTORY_USERS.check(organization, organization.directory_users.all())
    if member and not active:
        # The account keeps its address, so that no refusal to rename it can keep a leaver in.
        _deactivate(entry, member, actor)
    elif member and key != entry.key:
        _rename(member, key, actor)
    elif not member and "@" in key and (active or entry.user is None):
        user = account_for(key)
        if user != entry.user:  # another account must not inherit a way in by password
            entry.user, entry.joined_by = user, Member.Way.DIRECTORY
    names = attributes.keys() | entry.attributes.keys()
    changed = sorted(one for one in names if attributes.get(one) != entry.attributes.get(one))
    entry.key, entry.attributes = key, attributes
    entry.external_id = attributes.get("externalId", "")
    entry.save()
    # The values stay off the trail, which has no need of people's phone numbers.
    after = {"active": active, "attributes": changed}
    event = "directory-user.added" if is_new else "directory-user.updated"
    subject = entry.user.email if entry.user and not active else key
    record_change(organization.id, actor, event, subject, after=after)
    if not active:
        _keep_out(entry, actor)
    elif not member and "@" in key:
        _activate(entry, actor)


def delete_person(entry: DirectoryUser, *, actor: Member) -> None:
    if member := _member_of(entry):
        _deactivate(entry, member, actor)
    _keep_out(entry, actor)
    subject = entry.user.email if entry.user else entry.key
    record_change(entry.organization_id, actor, "directory-user.deleted", subject)
    entry.organization.directory_users.filter(pk=entry.pk).delete()


def former_addresses(user: User, organization: Organization) -> tuple[str, ...]:
    """Those that the directory has moved the account from, and that no account has taken since."""
    changes = Record.objects.filter(org_id=organization.id, kind=Record.Kind.CHANGE)
    had = {user.email}
    for record in changes.filter(event="member.renamed").select_related("payload").order_by("-seq"):
        if (change := record.content).get("subject") in had:
            had.add(change["before"]["email"])
    return tuple(
        sorted(had - set(User.objects.filter(email__in=had).values_list("email", flat=True)))
    )


def _member_of(entry: DirectoryUser) -> Member | None:
    members = entry.organization.members.select_related("user", "team")
    return members.filter(user__email=entry.key).first()


def _checked_key(user_name: str, entry: DirectoryUser) -> str:
    key, organization = key_of(user_name), entry.organization
    if key == entry.key and key:
        return key
    if not (0 < len(key) <= NAME_LENGTH and key.isprintable()):
        raise ValidationError(f"A userName is one line of up to {NAME_LENGTH} characters.")
    if "@" in key:
        address(key)
    for taken in (
        organization.directory_users.filter(key=key),
        organization.members.filter(user__email=key),
    ):
        if taken.exists():
            raise ValidationError(f"There is a user with the userName {key} already.", TAKEN)
    return key


def _activate(entry: DirectoryUser, actor: Member) -> None:
    user, team = account_for(entry.key), entry.team or actor.team
    way = (
        Member.Way.DIRECTORY if entry.joined_by == Member.Way.GROUP else Member.Way(entry.joined_by)
    )
    member = add_member(user, team, Role.DEVELOPER, False, way, actor=actor)
    if entry.own_groups:
        before = standing_of(member)
        set_groups(member, [*groups_of(member), *entry.own_groups])
        record_standing(member, before, actor)
    stored = entry.organization.directory_users.filter(pk=entry.pk)
    stored.update(joined_by=Member.Way.DIRECTORY, own_groups=[])


def _deactivate(entry: DirectoryUser, member: Member, actor: Member) -> None:
    own = member.places.filter(by_provider=False, by_directory=False)
    entry.own_groups = list(own.values_list("group__name", flat=True))
    entry.user, entry.joined_by = member.user, member.joined_by
    if all(one.team != member.team for one in matching(member, mappings_of(entry.organization))):
        entry.team = member.team
    entry.organization.announce_change()
    end_membership(member, actor)


def _keep_out(entry: DirectoryUser, actor: Member) -> None:
    """Neither a group at the provider nor an invitation that was waiting lets them in."""
    organization = entry.organization
    if entry.user and entry.user.email == entry.key:
        organization.removals.get_or_create(user=entry.user)
    _withdraw_invitation(entry.key, actor)


def _withdraw_invitation(email: str, actor: Member) -> None:
    organization = actor.organization
    for sent in organization.invitations.filter(email=email):
        record_change(organization.id, actor, "invitation.withdrawn", sent.email, team=sent.team)
        sent.delete()


def _rename(member: Member, email: str, actor: Member) -> None:
    """Whoever has an account's address can reset its password, so this can give it away."""
    organization, was = member.organization, member.user.email
    user = User.objects.select_for_update(no_key=True).get(pk=member.user_id)
    if member.role == Role.OWNER:
        raise ValidationError(f"{was} is an owner, so the directory cannot change their address.")
    for model in (Member, FormerMember, Removal, DirectoryUser):
        if model.objects.filter(user=user).exclude(organization=organization).exists():
            raise ValidationError(f"The account of {was} is not {organization}'s alone to rename.")
    if User.objects.filter(email=address(email)).exists():
        raise ValidationError(f"{email} cannot be given to another account.", TAKEN)
    organization.announce_change()
    _withdraw_invitation(email, actor)
    # Nobody has proved the new address, so the password must not open what is later given to it.
    if member.joined_by == Member.Way.OPERATOR and not user.unproven:
        member.joined_by = Member.Way.INVITATION
        member.save(update_fields=["joined_by"])
    user.email, user.unproven = email, True
    user.save(update_fields=["email", "unproven"])
    before, after, team = {"email": was}, {"email": email}, member.team
    event = "member.renamed"
    record_change(organization.id, actor, event, email, team=team, before=before, after=after)
