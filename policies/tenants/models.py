import uuid
from functools import cached_property
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Greatest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.ingest.entries import new_id, now_us
from policies.engine.rules import Profile
from policies.tenants.settings import StoredSettings, newest_rules

slug_validator = RegexValidator(
    r"^[a-z0-9][a-z0-9_-]*\Z",
    "Use lower-case letters, digits, hyphens and underscores, starting with a letter or digit.",
)


class ShortName(models.CharField):
    """Stored in lower case, and found by any query in whatever case it was typed."""

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(value.strip().lower() if isinstance(value, str) else value)

    def deconstruct(self) -> Any:
        """Its column is a CharField's, so migrations need not know of it."""
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.CharField", args, kwargs


class Role(models.TextChoices):
    """The roles, from the least to the most powerful."""

    DEVELOPER = "developer"
    #: Reads what a reviewer reads, and decides nothing.
    AUDITOR = "auditor"
    REVIEWER = "reviewer"
    ADMIN = "admin"
    OWNER = "owner"

    def covers(self, other: "Role") -> bool:
        return Role.values.index(self) >= Role.values.index(other)


#: The roles that can be held in one team.
TEAM_ROLES = (Role.AUDITOR, Role.REVIEWER, Role.ADMIN)


class Scope(models.TextChoices):
    """What a service account may do."""

    HOOKS = "hooks", "Send hook events"
    AUDIT_READ = "audit:read", "Read and export the trail"
    POLICY_CHECK = "policy:check", "Read, check and plan policy"
    POLICY_PUBLISH = "policy:publish", "Publish policy"
    SCIM = "scim", "Provision people and groups"
    ENROL = "enrol", "Enrol people's machines"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").lower())


class User(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=new_id)
    #: The address is always in lower case.
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    #: The password was chosen through a copied invitation, which the inviter could have followed.
    unproven = models.BooleanField(default=False)
    #: Incrementing this ends every sign-in of the account.
    sign_in_epoch = models.IntegerField(default=0)
    #: The IANA zone of their pages' times. If it is empty, their browser's is used.
    time_zone = models.TextField(blank=True, default="", db_default="")

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"
    #: A service account's row has its name, this and an id in place of an address. So no sign-in,
    #: invitation or directory can name it.
    SERVICE_MARK = " @service "

    def __str__(self) -> str:
        return self.email.partition(self.SERVICE_MARK)[0]

    def get_session_auth_hash(self) -> str:
        sealed = f"{self.sign_in_epoch}:{self.password}"
        return salted_hmac("hookgate.session", sealed, algorithm="sha256").hexdigest()


class Organization(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    slug = ShortName(max_length=50, unique=True, validators=[slug_validator])
    #: Grows with each change that gates must learn of. It follows the clock, so that after a
    #: restore or a failover no number comes round again for another state.
    revision = models.BigIntegerField(default=0)
    #: Built-in rules of a later version run in dry run. The database's default is for the
    #: organizations that the first release made.
    accepted_rules = models.PositiveIntegerField(default=newest_rules, db_default=1)

    def __str__(self) -> str:
        return self.slug

    def announce_change(self) -> None:
        """Have every gate reload this organization. Call it first in the change's transaction.

        That takes the organization's row lock, so its changes happen one after another.
        """
        revision = Greatest(models.F("revision") + 1, now_us())
        Organization.objects.filter(pk=self.pk).update(revision=revision)

    def lock(self) -> None:
        """Take the same lock as `announce_change`, for a change that gates need not learn of."""
        Organization.objects.select_for_update(no_key=True).get(pk=self.pk)


class Team(models.Model):
    class OnError(models.TextChoices):
        PASS = "pass"
        DENY = "deny"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="teams")
    slug = ShortName(max_length=50, validators=[slug_validator])
    profile = models.TextField(
        choices=[(profile.value, profile.value) for profile in Profile],
        default=Profile.STANDARD.value,
    )
    disabled_rules = models.JSONField(default=list, blank=True)
    #: Rules that are on although the profile leaves them out.
    enabled_rules = models.JSONField(default=list, blank=True)
    #: Rules that are in dry run although the team is not.
    trial_rules = models.JSONField(default=list, blank=True)
    dry_run = models.BooleanField(default=False)
    #: Empty until the team chooses; the profile decides meanwhile.
    on_error = models.TextField(choices=OnError, blank=True)
    #: The trail keeps who, when, which tool and the verdict, but none of the agent's text.
    metadata_only = models.BooleanField(default=False)

    class Meta:
        ordering = ["slug"]
        constraints = [models.UniqueConstraint(fields=["organization", "slug"], name="team_slug")]

    def __str__(self) -> str:
        return self.slug

    @property
    def effective_on_error(self) -> str:
        return self.on_error or ("deny" if self.profile == Profile.STRICT else "pass")

    @property
    def settings(self) -> StoredSettings:
        return StoredSettings(
            profile=Profile(self.profile),
            disabled=tuple(self.disabled_rules),
            enabled=tuple(self.enabled_rules),
            trial=tuple(self.trial_rules),
            dry_run=self.dry_run,
            on_error=self.effective_on_error,
            accepted=self.organization.accepted_rules,
        )


class People(models.Manager["Member"]):
    def get_queryset(self) -> models.QuerySet["Member"]:
        return super().get_queryset().exclude(joined_by=Member.Way.SERVICE)


class Member(models.Model):
    class Way(models.TextChoices):
        """How someone joined, which decides the sign-ins that reach the membership."""

        OPERATOR = "operator"
        INVITATION = "invitation"
        #: Invited, and came in through the organization's provider.
        PROVIDER = "provider"
        #: Let in by a group at the provider, and only while they are in one.
        GROUP = "group"
        #: Provisioned over SCIM.
        DIRECTORY = "directory"
        #: Not a person, but the row through which a service account acts.
        SERVICE = "service"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    #: The role across the whole organization. A `TeamRole` raises it within one team.
    role = models.TextField(choices=Role, default=Role.DEVELOPER)
    #: The one team whose policy this person's agents follow.
    team = models.ForeignKey(Team, models.RESTRICT, related_name="members")
    joined_by = models.TextField(choices=Way, default=Way.OPERATOR)

    objects: ClassVar[People] = People()
    with_services: ClassVar[models.Manager["Member"]] = models.Manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "user"], name="one_member")]

    def __str__(self) -> str:
        return self.email

    @property
    def email(self) -> str:
        """What the trail calls them: a person's address, or a service account's name."""
        return str(self.user)

    @property
    def is_service(self) -> bool:
        return self.joined_by == self.Way.SERVICE

    @property
    def provider_only(self) -> bool:
        return self.joined_by in (self.Way.PROVIDER, self.Way.GROUP, self.Way.DIRECTORY)

    @cached_property
    def _team_roles(self) -> dict[uuid.UUID, Role]:
        return {grant.team_id: Role(grant.role) for grant in self.team_roles.all()}

    @cached_property
    def group_keys(self) -> frozenset[str]:
        return frozenset(group.key for group in self.groups.all())

    def holds(self, role: Role, team: Team | None = None) -> bool:
        """Whether they have at least this role in the team, or else across the organization."""
        if team is None:
            return Role(self.role).covers(role)
        if team.organization_id != self.organization_id:
            return False
        return self.holds(role) or team.id in self.teams_as(role)

    def teams_as(self, role: Role) -> list[uuid.UUID]:
        """The teams in which a team role gives them at least this one."""
        return [team_id for team_id, held in self._team_roles.items() if held.covers(role)]


class TeamRole(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="team_roles")
    team = models.ForeignKey(Team, models.CASCADE, related_name="roles")
    role = models.TextField(choices=[(role.value, role.label) for role in TEAM_ROLES])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "team"], name="one_team_role")]

    def __str__(self) -> str:
        return f"{self.role} of {self.team}"


class Group(models.Model):
    """People whom rules can name together. Only a `GroupMapping` makes it give a role."""

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="groups")
    name = models.CharField(max_length=200)
    #: The name in lower case. Databases do not agree on how to lower one.
    key = models.TextField()
    members: "models.ManyToManyField[Member, GroupMember]" = models.ManyToManyField(
        Member, through="GroupMember", related_name="groups"
    )

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="group_key")]

    def __str__(self) -> str:
        return self.name


class GroupMember(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.CASCADE, related_name="places")
    #: The sign-in provider said so, and its next word can take it back.
    by_provider = models.BooleanField(default=False)
    #: The directory says so, and nobody else can take it back.
    by_directory = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "member"], name="one_place")]

    def __str__(self) -> str:
        return f"{self.member} in {self.group}"


class ServiceAccount(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="service_accounts")
    member = models.OneToOneField(Member, models.CASCADE, related_name="account")
    name = models.CharField(max_length=100)
    #: The name in lower case.
    key = models.TextField()
    scopes = models.JSONField()
    #: Whether its scopes reach every team, or only its own.
    org_wide = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="account_key")]

    def __str__(self) -> str:
        return self.name

    @property
    def team(self) -> Team:
        return self.member.team

    @property
    def working_tokens(self) -> list["Token"]:
        return [one for one in self.member.tokens.all() if not (one.revoked_at or one.expired)]

    def allows(self, scope: Scope) -> bool:
        implied = scope == Scope.POLICY_CHECK and Scope.POLICY_PUBLISH in self.scopes
        return implied or scope in self.scopes


class Token(models.Model):
    class Kind(models.TextChoices):
        HOOK = "hook", "Hook"
        API = "api", "API"

    id = models.UUIDField(primary_key=True, default=new_id)
    kind = models.TextField(choices=Kind)
    name = models.CharField(max_length=100)
    #: The person or service account that it acts as. A service token acts as its maker.
    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    #: Set for a service's token: the team whose policy it follows.
    service_team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    #: The first characters, by which a person can tell their tokens apart.
    prefix = models.CharField(max_length=12)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    #: When a newer token took its place.
    rotated_at = models.DateTimeField(null=True, blank=True)
    #: Right to within a minute.
    last_used_at = models.DateTimeField(null=True, blank=True)
    #: For a service account's token: the person who was shown the secret.
    shown_to = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)"

    @property
    def team(self) -> Team:
        return self.service_team or self.member.team

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def convertible(self) -> bool:
        """Whether it is a service token in use, which still acts as its maker."""
        ended = self.revoked_at or self.rotated_at or self.expired
        return self.service_team_id is not None and not (ended or self.member.is_service)


class SignInLink(models.Model):
    digest = models.CharField(max_length=64, primary_key=True)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link for {self.member}"


class Invitation(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="invitations")
    #: The address is always in lower case.
    email = models.EmailField()
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    role = models.TextField(choices=Role)
    #: Whether an auditor, a reviewer or an admin is one in every team.
    org_wide = models.BooleanField(default=False)
    inviter = models.ForeignKey(Member, models.CASCADE, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    #: The link was only ever mailed, so following it proves ownership of the address.
    mailed = models.BooleanField(default=False)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organization", "email"], name="one_invitation")
        ]

    def __str__(self) -> str:
        return self.email

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()


class Removal(models.Model):
    """Keeps a group at the provider from letting someone back in whom an admin removed."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="removals")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "user"], name="one_removal")]

    def __str__(self) -> str:
        return f"removal of {self.user}"


class FormerMember(models.Model):
    """Keeps a member's id after they have gone, so that they can be erased by it."""

    id = models.UUIDField(primary_key=True)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="former_members")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.user)


class Provider(models.Model):
    """An organization's OpenID Connect provider."""

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.OneToOneField(Organization, models.CASCADE, related_name="+")
    issuer = models.CharField(max_length=500)
    client_id = models.CharField(max_length=500)
    sealed_secret = models.TextField()
    #: The scopes that are requested besides `openid email profile`.
    scopes = models.CharField(max_length=200, blank=True)
    groups_claim = models.CharField(max_length=200, default="groups")
    #: Whether to accept an address that comes with no `email_verified` claim.
    trust_emails = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.issuer


class GroupMapping(models.Model):
    #: A provider's row goes by its claims and by the directory. Any other goes by the directory.
    provider = models.ForeignKey(Provider, models.CASCADE, null=True, related_name="groups")
    group = models.CharField(max_length=200)
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    #: The role within that team. No group can make an owner.
    role = models.TextField(choices=[choice for choice in Role.choices if choice[0] != "owner"])

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.group}: {self.role} of {self.team}"


class ProviderIdentity(models.Model):
    """Who a member is at the provider. Sign-ins through it last no longer than this row."""

    id = models.UUIDField(primary_key=True, default=new_id)
    provider = models.ForeignKey(Provider, models.CASCADE, related_name="identities")
    member = models.OneToOneField(Member, models.CASCADE, related_name="identity")
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "subject"], name="one_subject")]

    def __str__(self) -> str:
        return self.subject


class DirectoryUser(models.Model):
    """A person as the directory describes them. It outlasts the membership of an inactive one."""

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="directory_users")
    #: The `userName` in lower case. The member with this address is the person.
    key = models.TextField()
    #: None while the `userName` is no address.
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    external_id = models.TextField(blank=True)
    #: SCIM's attributes, as they were sent.
    attributes = models.JSONField()
    #: Their team while no mapping gives them one.
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")
    #: What reactivation gives back: how they had joined, and the groups that admins gave them.
    joined_by = models.TextField(choices=Member.Way, default=Member.Way.DIRECTORY)
    own_groups = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    modified_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="user_name")]
        indexes = [models.Index(fields=["organization", "external_id"], name="external_id")]

    def __str__(self) -> str:
        return self.key


class DirectoryGroup(models.Model):
    """A group as the directory describes it. Its active people are in the `Group` of that name."""

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="directory_groups")
    name = models.CharField(max_length=200)
    #: The name in lower case.
    key = models.TextField()
    external_id = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    modified_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="display_name")]

    def __str__(self) -> str:
        return self.name


class DirectoryPlace(models.Model):
    group = models.ForeignKey(DirectoryGroup, models.CASCADE, related_name="places")
    person = models.ForeignKey(DirectoryUser, models.CASCADE, related_name="places")
    #: What came with the person's id, such as `display`.
    attributes = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "person"], name="one_listing")]

    def __str__(self) -> str:
        return f"{self.person} in {self.group}"
